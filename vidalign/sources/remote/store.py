"""What is asked of a place that holds remote files."""

import os
import stat
from concurrent.futures import Future
from typing import NamedTuple, Protocol


class Status(NamedTuple):
    """Named as in `os.stat_result`, so that either serves."""

    st_mode: int
    st_size: int
    st_mtime_ns: int
    version: str = ""  # changes whenever the content does

    @staticmethod
    def of(file: os.stat_result) -> "Status":
        return Status(file.st_mode, file.st_size, file.st_mtime_ns, f"{file.st_size} {file.st_mtime_ns}")


FOLDER = Status(stat.S_IFDIR, 0, 0)


class Store(Protocol):
    """Picklable. It raises FetchError for one file's trouble, and VidalignError for its own."""

    @property
    def scheme(self) -> str:
        """What stands before a key in a file's full name."""

    def status(self, key: str) -> Future[Status | None]:
        """None if there is no such file or folder."""

    def files(self, folder: str) -> dict[str, Status]:
        """By their names from the folder."""

    def read(self, key: str, version: str, start: int, stop: int) -> Future[bytes]:
        """Never gives bytes of another version."""
