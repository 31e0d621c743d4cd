"""`correct`."""


def correct() -> None:
    """Correct a result's tracks, people and points."""
