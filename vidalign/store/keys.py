"""Names videos by their path from a root, and tells whether a file has changed."""

import hashlib
import os
import re
import stat
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vidalign.errors import InputError
from vidalign.file_kinds import sequence_pictures
from vidalign.files import Source, VideoInput, open_binary, prefetch, size_of
from vidalign.remote.ahead import begun_ahead
from vidalign.remote.path import RemotePath
from vidalign.remote.urls import is_url

BLOCKS, BLOCK_BYTES = 8, 16384  # of a video, that its fingerprint covers
PICTURE_BYTES = 4096  # from the middle of each picture of a sequence
SLASH = r"\x2f"


def escape(name: str) -> str:
    r"""A file name as valid text: bytes that are not UTF-8 become `\xNN`, as does a backslash that would read so."""
    return re.sub(rb"\\(?=x[0-9a-f]{2})", rb"\\x5c", os.fsencode(name)).decode("utf-8", "backslashreplace")


def unescape(text: str) -> str:
    return os.fsdecode(re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes.fromhex(match[1].decode()), text.encode()))


def relative_to(path: str, root: str) -> str | None:
    """The part of an absolute path below `root`, by name. If the two reach it through different links, by place."""
    if is_url(root) or is_url(path):
        folder = root if root.endswith("/") else f"{root}/"
        return path[len(folder) :] if f"{path}/".startswith(folder) else None
    prefix = os.path.join(root, "")
    if os.path.join(path, "").startswith(prefix):
        return path[len(prefix) :]
    real = os.path.realpath(root)
    above = next((parent for parent in (Path(path), *Path(path).parents) if os.path.realpath(parent) == real), None)
    return None if above is None else relative_to(path, str(above))


def root_text(root: Source) -> str:
    """As a result stores it."""
    return root.store.scheme + root.folder_key if isinstance(root, RemotePath) else str(root)


def key_of(relative: str) -> str:
    """In a bucket, a folder can be called nothing, `.` or `..`. The slash after such a one is escaped."""
    *folders, name = escape(relative.replace(os.sep, "/")).split("/")
    return "".join(folder + (SLASH if folder in ("", ".", "..") else "/") for folder in folders) + name


def relative_path(video: str) -> Path:
    """The path of a key, which is never allowed to lead out of the folder that it is joined to."""
    path = Path(unescape(video.replace(SLASH, "%2F")))
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError(f"{video!r} is not a path below the root")
    return path


def file_of(root: Source, video: str) -> Source:
    return root / (unescape(video) if isinstance(root, RemotePath) else relative_path(video))


def in_shard(video: str, index: int, shards: int) -> bool:
    return int(digest(video), 16) % shards == index


def digest(video: str) -> str:
    return hashlib.sha256(video.encode()).hexdigest()[:24]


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
