"""`review`."""


def review() -> None:
    """Watch and correct a result in the browser."""
