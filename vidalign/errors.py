"""The errors that vidalign raises on purpose. Their text names the file, the cause and the way out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Final, Literal

ErrorCode = Literal[
    "missing",
    "unreadable",
    "not_video",
    "no_video_stream",
    "no_frames",
    "too_large",
    "too_many_faces",
    "decode_errors",
    "truncated",
    "changed",
    "crashed",
    "hung",
    "internal",
    "lost_rows",
    "in_the_way",  # Exports only.
]


# What a user may have typed into an address: a name with its password, or a signature.
PASSWORD = re.compile(r"(?<=\w\w:/)(/?)[^/\s:@]+:\S*@")
SIGNED = re.compile(r"\?(\S*&)?[\w-]*(signature|sig|credential|secret|key|keyid|key_id|token|password)=[^\s:]*", re.I)


class VidalignError(Exception):
    """The job cannot go on."""

    def __str__(self) -> str:
        return SIGNED.sub("?...", PASSWORD.sub(r"\1...@", super().__str__()))


class UsageError(VidalignError):
    """The request itself is wrong, and nothing was changed."""


class InputError(VidalignError):
    """One video or photo cannot be used. A batch records it and goes on."""

    def __init__(self, code: ErrorCode, reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


class FetchError(InputError):
    """A file could not be fetched. That says nothing of what it holds, so it must never be taken for damage."""


REPLACED: Final = "changed", "the file changed while it was being read; run again once it is whole"
GONE: Final = "missing", "the file was moved or deleted while it was being read"


@contextmanager
def reading_input() -> Iterator[None]:
    """Turn the system's complaint about an input into an error that costs only that input."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError("missing", "no such file") from error
    except OSError as error:
        raise InputError("unreadable", error.strerror or str(error)) from error


@contextmanager
def writing_to(path: str | PathLike[str]) -> Iterator[None]:
    """Turn the system's complaint, such as a full disk, into an error that says what could not be written."""
    try:
        yield
    except OSError as error:
        raise VidalignError(f"cannot write {path}: {error.strerror or error}") from error
