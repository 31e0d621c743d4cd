"""Tells whether an input has changed."""

import hashlib
import os
import stat
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from vidalign.errors import InputError
from vidalign.sources.ahead import begun_ahead
from vidalign.sources.kinds import PHOTO_ENDINGS, ending_of, sequence_pictures
from vidalign.sources.opening import open_binary, prefetch, size_of
from vidalign.sources.source import Source, VideoInput

BLOCKS, BLOCK_BYTES = 8, 16384  # of a video, that its fingerprint covers
PICTURE_BYTES = 4096  # from the middle of each picture of a sequence


class FileState(NamedTuple):
    bytes: int | None = None
    modified_ns: int | None = None
    fingerprint: str | None = None

    @staticmethod
    def of(video: VideoInput) -> "FileState":
        """All unknown if it cannot be read."""
        try:
            if not isinstance(video, Source):
                with open_binary(video) as file:
                    return FileState(size_of(file), None, _file_fingerprint(file))
            size, modified_ns = size_and_time(video)
            if video.is_dir():
                return FileState(size, modified_ns, _sequence_fingerprint(video))
            if video.is_file() and ending_of(video.name) in PHOTO_ENDINGS:  # An edit can leave most of a BMP as it was.
                return FileState(size, modified_ns, file_digest(video))
            if video.is_file():
                for start in _fingerprinted(size):
                    prefetch(video, start, start + BLOCK_BYTES)
                with video.open("rb") as file:
                    return FileState(size, modified_ns, _file_fingerprint(file))
        except (OSError, InputError):
            pass
        return FileState()

    def describes(self, path: Source, same_time: bool = False) -> bool:
        """Whether the file is unchanged. A new modification time alone is no change, unless `same_time` is asked."""
        try:
            size, modified_ns = size_and_time(path)
        except (OSError, InputError):
            return False
        if size != self.bytes:
            return False
        if modified_ns == self.modified_ns:
            return True
        return not same_time and FileState.of(path).fingerprint == self.fingerprint


def has_changed(path: Source, state: FileState) -> bool:
    """A file that is gone has not, nor one of which nothing was known."""
    return state.bytes is not None and is_there(path) and not state.describes(path)


def is_there(path: Source) -> bool:
    """A file in a folder that cannot be entered is not."""
    with suppress(OSError):
        return path.exists()
    return False


def file_digest(path: Source) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 18):
            hashed.update(piece)
    return hashed.hexdigest()[:32]


def size_and_time(path: Source) -> tuple[int, int]:
    """Of a file; or the total size and the latest time of a sequence."""
    status = path.stat()
    if not stat.S_ISDIR(status.st_mode):
        return status.st_size, status.st_mtime_ns
    pictures = [picture.stat() for picture in sequence_pictures(path)]
    latest = max(status.st_mtime_ns, *(picture.st_mtime_ns for picture in pictures))
    return sum(picture.st_size for picture in pictures), latest


def _fingerprinted(size: int) -> list[int]:
    return [max(0, size - BLOCK_BYTES) * block // (BLOCKS - 1) for block in range(BLOCKS)]


def _file_fingerprint(file: BinaryIO) -> str:
    size = size_of(file)
    hashed = hashlib.sha256(str(size).encode())
    for start in _fingerprinted(size):
        file.seek(start)
        hashed.update(file.read(BLOCK_BYTES))
    return hashed.hexdigest()[:32]


def _sequence_fingerprint(folder: Source) -> str:
    def prefetch_middle(picture: Source) -> None:
        middle = picture.stat().st_size // 2
        prefetch(picture, middle, middle + PICTURE_BYTES)

    hashed = hashlib.sha256()
    pictures = (picture for picture in sequence_pictures(folder) if picture.is_file())
    for picture, _ in begun_ahead(pictures, prefetch_middle):
        with picture.open("rb") as file:
            size = size_of(file)
            file.seek(size // 2)
            hashed.update(os.fsencode(f"{picture.name} {size} ") + file.read(PICTURE_BYTES))
    return hashed.hexdigest()[:32]
