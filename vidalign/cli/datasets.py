"""`dataset`."""


def dataset() -> None:
    """Build a training set from a result."""
