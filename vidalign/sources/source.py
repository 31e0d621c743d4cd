"""What a name stands for, and what can be asked of a file or a folder wherever it lies."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from vidalign.errors import UsageError, VidalignError
from vidalign.sources.remote.path import RemotePath
from vidalign.sources.remote.store import Status, Store
from vidalign.sources.remote.urls import is_url, remote_path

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


def changeable(folder: Source) -> Path | None:
    """The path by which its files can be locked, renamed and added to, which only a disk allows."""
    return folder if isinstance(folder, Path) else None


def names_in(folder: Source) -> list[str]:
    if isinstance(folder, RemotePath):
        return [file.name for file in folder.iterdir()]
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def list_once(folder: Source) -> None:
    """Say that much will be asked about a folder's files. In a bucket, one listing then answers for all of them."""
    if isinstance(folder, RemotePath):
        folder.files()


def look_up(file: Source) -> None:
    """Say that its status will soon be asked for, which is when any error shows."""
    if isinstance(file, RemotePath):
        with suppress(VidalignError):
            file.ask()


def replacement(file: Source) -> Source | None:
    """What has taken a changed file's place, if that is surely whole. A file on a disk may still be growing."""
    return file.afresh() if isinstance(file, RemotePath) else None


def as_seen_by(machine: Store, source: Source) -> Source:
    """The file that another machine means by this name. It is read from there unless this one sees it alike."""
    if isinstance(source, RemotePath):
        return source
    remote = RemotePath(machine, str(source))
    with suppress(OSError):
        if Status.of(source.stat()).version == remote.stat().version and os.access(source, os.R_OK):
            return source
    return remote
