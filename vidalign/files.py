"""Opens inputs, and writes files whole or not at all."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

Location = str | os.PathLike[str]  # a path, as the API takes it
VideoInput = Path | BinaryIO  # a file, a folder of numbered pictures, or the caller's seekable file object


@contextmanager
def open_binary(video: VideoInput) -> Iterator[BinaryIO]:
    """The caller's own file object stays open, and where it was."""
    if isinstance(video, Path):
        with video.open("rb") as file:
            yield file
    else:
        position = video.tell()
        try:
            yield video
        finally:
            video.seek(position)


class FileView(io.RawIOBase):
    """A second reader of one file object, with a position of its own."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        with open_binary(self._file) as file:
            file.seek(self._position)
            data = file.read(size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with open_binary(self._file) as file:
            file.seek(self._position)
            file.seek(offset, whence)
            self._position = file.tell()
        return self._position


def size_of(file: BinaryIO) -> int:
    file.seek(0, os.SEEK_END)
    return file.tell()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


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
