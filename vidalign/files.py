"""Opens inputs, and writes files whole or not at all."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from vidalign.errors import UsageError
from vidalign.remote.path import RemotePath
from vidalign.remote.urls import is_url, remote_path

Location = str | os.PathLike[str]  # a path or an address, as the API takes it
Source = Path | RemotePath  # a file or a folder to read
VideoInput = Source | BinaryIO  # a file, a folder of numbered pictures, or the caller's seekable file object


def local_path(path: Location) -> str:
    """Absolute, with links left as they are."""
    text = os.fsdecode(path)
    if is_url(text):
        raise UsageError(f"{text.partition(':')[0]}://...: only files on a disk can be used here; name a local path")
    if not text or "\0" in text:
        raise UsageError(f"{text!r} is not a path")
    # Past a link, `..` leads elsewhere than dropping the name before it would.
    head, parent, tail = f"{os.sep}{text}{os.sep}".rpartition(f"{os.sep}..{os.sep}")
    if parent and os.path.realpath(text) != os.path.realpath(os.path.abspath(text)):
        return os.path.abspath(os.path.join(os.path.realpath(head[1:] + parent), tail))
    return os.path.abspath(text)


def source_at(location: Location | RemotePath) -> Source:
    if isinstance(location, RemotePath):
        return location
    text = os.fsdecode(location)
    return remote_path(text) if is_url(text) else Path(local_path(text))


def prefetch(file: Source, start: int, stop: int) -> None:
    """Say which bytes will soon be read. A disk needs no such hint."""
    if isinstance(file, RemotePath):
        file.prefetch(start, stop)


@contextmanager
def open_binary(video: VideoInput) -> Iterator[BinaryIO]:
    """The caller's own file object stays open, and where it was."""
    if isinstance(video, Source):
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


def second_reader(video: VideoInput) -> VideoInput:
    """The same video, for another container to read while the first is open."""
    return video if isinstance(video, Source) else cast(BinaryIO, FileView(video))


def size_of(file: BinaryIO) -> int:
    file.seek(0, os.SEEK_END)
    return file.tell()


def file_digest(path: Source) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 18):
            hashed.update(piece)
    return hashed.hexdigest()[:32]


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
