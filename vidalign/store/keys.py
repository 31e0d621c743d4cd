"""Names videos by their path from a root, and tells whether a file has changed."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

BLOCKS, BLOCK_BYTES = 8, 16384


def escape(name: str) -> str:
    r"""A file name as valid text: bytes that are not UTF-8 become `\xNN`, as does a backslash that would read so."""
    return re.sub(rb"\\(?=x[0-9a-f]{2})", rb"\\x5c", os.fsencode(name)).decode("utf-8", "backslashreplace")


def unescape(text: str) -> str:
    return os.fsdecode(re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes.fromhex(match[1].decode()), text.encode()))


def relative_to(path: str, root: str) -> str | None:
    """The part of an absolute path below `root`, by name. If the two reach it through different links, by place."""
    prefix = os.path.join(root, "")
    if os.path.join(path, "").startswith(prefix):
        return path[len(prefix) :]
    real = os.path.realpath(root)
    above = next((parent for parent in (Path(path), *Path(path).parents) if os.path.realpath(parent) == real), None)
    return None if above is None else relative_to(path, str(above))


def key_of(relative: str) -> str:
    return escape(relative.replace(os.sep, "/"))


def relative_path(video: str) -> Path:
    """The path of a key, which is never allowed to lead out of the folder that it is joined to."""
    path = Path(unescape(video))
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError(f"{video!r} is not a path below the root")
    return path


def in_shard(video: str, index: int, shards: int) -> bool:
    return int(digest(video), 16) % shards == index


def digest(video: str) -> str:
    return hashlib.sha256(video.encode()).hexdigest()[:24]


class FileState(NamedTuple):
    bytes: int | None = None
    modified_ns: int | None = None
    fingerprint: str | None = None

    @staticmethod
    def of(path: Path) -> "FileState":
        """All unknown if the file cannot be read."""
        try:
            if not path.is_file():
                return FileState()
            with path.open("rb") as file:
                status = os.fstat(file.fileno())
                hashed = hashlib.sha256(str(status.st_size).encode())
                for block in range(BLOCKS):
                    file.seek(max(0, status.st_size - BLOCK_BYTES) * block // (BLOCKS - 1))
                    hashed.update(file.read(BLOCK_BYTES))
        except OSError:
            return FileState()
        return FileState(status.st_size, status.st_mtime_ns, hashed.hexdigest()[:32])

    def describes(self, path: Path) -> bool:
        try:
            status = path.stat()
        except OSError:
            return False
        if status.st_size != self.bytes:
            return False
        return status.st_mtime_ns == self.modified_ns or FileState.of(path).fingerprint == self.fingerprint
