"""Values that labelling tools write in more than one way."""

FLAGS = dict.fromkeys(["0", "0.0", "false", "none", ""], False) | dict.fromkeys(["1", "1.0", "true"], True)


def as_flag(value: object, name: str) -> bool:
    """Tools write a flag as a number, a boolean, or the text of either."""
    text = str(value).strip().lower()
    if text not in FLAGS:
        raise ValueError(f"{name} must be 0 or 1, not {value!r}")
    return FLAGS[text]


def as_id(value: object) -> str:
    """Tools write an id as a number or as text, at times both in one file."""
    return str(value).strip().removesuffix(".0")
