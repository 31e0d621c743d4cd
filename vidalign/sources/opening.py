"""Gets at an input's bytes, in the way that suits each of its readers."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from vidalign.errors import InputError
from vidalign.sources.remote.path import RemoteFile, RemotePath
from vidalign.sources.source import Source, VideoInput

if TYPE_CHECKING:
    import pyarrow as pa


def name_of(video: VideoInput) -> str:
    name = str(video) if isinstance(video, Source) else getattr(video, "name", None)
    return os.fspath(name) if isinstance(name, str | Path) else "file object"


def for_ffmpeg(video: VideoInput) -> str | BinaryIO:
    """An absolute path, since FFmpeg takes the start of `12:30.mp4` for a protocol; or a file object at its start."""
    if isinstance(video, Source) and not stat.S_ISREG(video.stat().st_mode):
        raise InputError("unreadable", "not a regular file")
    if not (video.stat().st_size if isinstance(video, Source) else size_of(video)):
        raise InputError("not_video", "the file is empty")
    if isinstance(video, Source):
        return os.path.abspath(video) if isinstance(video, Path) else video.open("rb")
    video.seek(0)
    return video


def for_arrow(file: Source) -> "pa.NativeFile":
    """Without Python where that can be done, since Arrow's threads abort the process if they need it at its exit."""
    import pyarrow as pa

    return pa.OSFile(os.fsencode(file)) if isinstance(file, Path) else pa.PythonFile(file.open("rb"), "r")


def sparing_reader(video: VideoInput) -> RemoteFile | None:
    """A reader that does not fetch the bytes in its `blank`; or None, where that would save nothing."""
    return RemoteFile(video) if isinstance(video, RemotePath) and video.content is None else None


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
