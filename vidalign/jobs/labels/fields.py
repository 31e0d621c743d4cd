"""Values that labelling tools write in more than one way."""

from typing import NamedTuple

FLAGS = dict.fromkeys(["0", "0.0", "false", "none", ""], False) | dict.fromkeys(["1", "1.0", "true"], True)


class Size(NamedTuple):
    width: int
    height: int


def as_flag(value: object, name: str) -> bool:
    """Tools write a flag as a number, a boolean, or the text of either."""
    text = str(value).strip().lower()
    if text not in FLAGS:
        raise ValueError(f"{name} must be 0 or 1, not {value!r}")
    return FLAGS[text]


def as_id(value: object) -> str:
    """Tools write an id as a number or as text, at times both in one file."""
    return str(value).strip().removesuffix(".0")


def as_size(width: object, height: object, picture: str) -> Size | None:
    """Tools that do not know a picture's size leave it out, or write 0 or -1."""
    sides = [as_id(side or 0) for side in (width, height)]
    if {"", "0", "-1"} & set(sides):
        return None
    if not all(side.isdecimal() and int(side) for side in sides):
        raise ValueError(f"the size of {picture} must be in whole pixels, not {width!r} x {height!r}")
    return Size(*map(int, sides))
