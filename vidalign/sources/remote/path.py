"""A remote file or folder, with the reading half of `pathlib.Path`."""

import errno
import io
import os
import posixpath
import stat
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import PurePath
from typing import Any, BinaryIO, Literal, cast

from vidalign.errors import FetchError
from vidalign.sources.remote.blocks import Blocks
from vidalign.sources.remote.store import FOLDER, Status, Store


class RemotePath:
    """It keeps the first status that it learns, and reads only that version of the file.

    Its key is never normalised: in a bucket, `a//b` and `a/../b` are names like any other.
    """

    __slots__ = "_asked", "_failure", "_files", "_is_known", "_status", "content", "key", "store"

    def __init__(
        self,
        store: Store,
        key: str,
        status: Status | None = None,
        files: dict[str, Status] | None = None,
        content: bytes | None = None,
    ) -> None:
        """A listing gives `status` and `files`. With its `content`, the file needs no request."""
        self.store, self.key, self.content = store, key, content
        self._status, self._is_known, self._files = status, status is not None, files
        self._asked: Future[Status | None] | None = None
        self._failure: FetchError | None = None  # It is raised from then on, in case a reader has swallowed it.

    def __reduce__(self) -> tuple[Any, ...]:
        return RemotePath, (self.store, self.key, self._status, self._files, self.content)

    def __str__(self) -> str:
        return self.store.scheme + self.key

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RemotePath) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __truediv__(self, name: str | PurePath) -> "RemotePath":
        name = name if isinstance(name, str) else name.as_posix()
        child = RemotePath(self.store, self.folder_key + name)
        if self._files is not None:
            child._is_known, child._status = True, self._files.get(name)
            if child._status is None:
                inside = (other for other in self._files if other.startswith(f"{name}/"))
                child._files = {other[len(name) + 1 :]: self._files[other] for other in inside}
                child._status = FOLDER if child._files else None
        return child

    @property
    def folder_key(self) -> str:
        """What the keys of its files begin with."""
        return self.key if not self.key or self.key.endswith("/") else f"{self.key}/"

    @property
    def name(self) -> str:
        return posixpath.basename(self.key.removesuffix("/"))

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    def resolve(self) -> "RemotePath":
        return self

    def afresh(self) -> "RemotePath":
        """The same name, for whatever is there now."""
        return RemotePath(self.store, self.key)

    def ask(self) -> None:
        """Start to look it up, without waiting."""
        if not self._is_known and self._asked is None:
            self._asked = self.store.status(self.key)

    def stat(self) -> Status:
        if self._failure is not None:
            raise self._failure
        self.ask()
        if self._asked is not None:  # A request that has failed stays, and raises again.
            self._status, self._is_known, self._asked = self._asked.result(), True, None
        if self._status is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self))
        return self._status

    def exists(self) -> bool:
        try:
            self.stat()
        except FileNotFoundError:
            return False
        return True

    def is_dir(self) -> bool:
        return self.exists() and stat.S_ISDIR(self.stat().st_mode)

    def is_file(self) -> bool:
        return self.exists() and stat.S_ISREG(self.stat().st_mode)

    def files(self) -> dict[str, Status]:
        """A folder's listing, by which it answers for everything in it from then on."""
        if self._files is None:
            self._files = self.store.files(self.folder_key)
        return self._files

    def iterdir(self) -> Iterator["RemotePath"]:
        """Only the files."""
        return (self / name for name in self.files() if "/" not in name)

    def open(self, mode: Literal["rb"]) -> BinaryIO:
        return cast(BinaryIO, RemoteFile(self))

    def read_bytes(self) -> bytes:
        return self.read(0, self.stat().st_size)

    def read(self, start: int, stop: int) -> bytes:
        status = self.stat()
        if self.content is not None:
            return self.content[start:stop]
        try:
            return Blocks(self.store, self.key, status).read(start, min(stop, status.st_size))
        except FetchError as failure:
            self._failure = failure
            raise

    def prefetch(self, start: int, stop: int) -> None:
        """Start to fetch bytes that will soon be read."""
        if self.content is None:
            Blocks(self.store, self.key, self.stat()).prefetch(start, stop)


class RemoteFile(io.RawIOBase):
    def __init__(self, path: RemotePath) -> None:
        self._path, self._size, self._position = path, path.stat().st_size, 0
        self._has_failed = False
        self.name = f"remote{posixpath.splitext(path.name)[1]}"  # FFmpeg knows some formats by their ending.
        self.blank = range(0)  # bytes that are not fetched, and read as zeros

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        if self._has_failed:  # FFmpeg reads on after an error, and PyAV would print each further one.
            return b""
        start = self._position
        stop = max(start, self._size if size is None or size < 0 else min(self._size, start + size))
        try:
            data = bytes(min(stop, self.blank.stop) - start) if start in self.blank else self._path.read(start, stop)
        except Exception:
            self._has_failed = True
            raise
        self._position += len(data)
        return data
