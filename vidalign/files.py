"""Writes files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, beside: Path | None = None) -> Iterator[Path]:
    """A temporary path, with the same ending, that becomes `path` if the block ends well.

    It lies in the same folder, or in `beside`, which must be on the same file system.
    """
    partial = (beside or path.parent) / f".partial-{os.urandom(6).hex()}{path.suffix}"
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Put a file's bytes on the disk, so that a power cut cannot leave its new name on an empty file."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
