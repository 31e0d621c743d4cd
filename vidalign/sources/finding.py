"""Finds the files that a command was pointed at, and names them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from vidalign.arguments import check_argument
from vidalign.errors import UsageError
from vidalign.sources import buckets
from vidalign.sources.ahead import begun_ahead
from vidalign.sources.kinds import (
    PHOTO_ENDINGS,
    SOURCE_CODE_ENDINGS,
    VIDEO_ENDINGS,
    ending_of,
    is_hidden,
    is_numbered_picture,
    is_source_code,
)
from vidalign.sources.names import key_of, relative_to
from vidalign.sources.remote.path import RemotePath
from vidalign.sources.remote.urls import is_url, remote_path
from vidalign.sources.source import Location, Source, local_path, source_at

Paths = Location | Iterable[Location]
Input = str | RemotePath  # A local one is its absolute path, since a job may hold millions.
Sieve = Callable[[list[str]], list[str]]  # of the files that were found in a folder on a disk, those that are inputs


def named_paths(inputs: Paths) -> list[Input]:
    """All on a disk, or all in buckets."""
    paths: list[Input] = []
    for path in [inputs] if isinstance(inputs, str | bytes | PathLike) else inputs:
        check_argument("each input", path, Path)
        paths.append(remote_path(os.fsdecode(path)) if is_url(os.fsdecode(path)) else local_path(path))
    if not paths:
        raise UsageError("no input: name files or folders")
    local, remote = _by_place(paths)
    if local and remote:
        raise UsageError(f"{local[0]} and {remote[0]} have no folder in common; give each kind an output of its own")
    remote = [buckets.as_stored(path) for path, _ in begun_ahead(remote, RemotePath.ask)]
    if not any(map(os.path.lexists, local)) and not buckets.any_exists(remote):
        raise UsageError(f"{paths[0]}: no such {'object or prefix' if remote else 'file or folder'}")
    return [*local, *remote]


def default_root(paths: list[Input], found: list[Input]) -> str:
    """The current folder if it holds every input, else the deepest folder that does."""
    inputs = set(map(str, found))  # A sequence is a folder, and needs a name from the root as a file does.
    names = [(str(path).removesuffix("/") or "/", _is_folder(path)) for path in paths]
    if isinstance(paths[0], RemotePath):
        prefixes = [f"{name}/" if is_folder and name not in inputs else name for name, is_folder in names]
        return buckets.common_prefix([prefix.rpartition("/")[0] + "/" for prefix in prefixes])
    folders = [name if is_folder and name not in inputs else os.path.dirname(name) for name, is_folder in names]
    here = os.getcwd()
    if all(relative_to(folder, here) is not None for folder in folders):
        return here
    return os.path.commonpath(folders)


def find_videos(paths: list[Input], sieve: Sieve, sequences: bool = False) -> list[Input]:
    """Files that are named are taken whatever they are called. With `sequences`, folders of pictures are too."""
    found = []
    for path in paths:
        if not _is_folder(path):
            found.append(path)
            continue
        files = _files_in(path, VIDEO_ENDINGS | PHOTO_ENDINGS if sequences else VIDEO_ENDINGS, sieve)
        videos = [file for file in files if ending_of(str(file)) not in PHOTO_ENDINGS]
        local, remote = _by_place([file for file in files if is_numbered_picture(os.path.basename(str(file)))])
        videos += [*set(map(os.path.dirname, local)), *buckets.folders_of(remote)]
        if not videos and _holds(path, PHOTO_ENDINGS):
            if sequences:
                raise UsageError(f"{path}: its pictures are not numbered; for separate photos, use `vidalign align`")
            if len(paths) == 1:
                raise _pictures_only(path)
        found += videos
    if not found:
        if _holds(paths[0], PHOTO_ENDINGS):
            raise _pictures_only(paths[0])
        raise UsageError(f"{paths[0]}: holds no file with an ending such as .mp4")
    return found


def find_photos(paths: list[Input], sieve: Sieve) -> list[Input]:
    groups = (_files_in(path, PHOTO_ENDINGS, sieve) if _is_folder(path) else [path] for path in paths)
    found = [file for group in groups for file in group]
    if not found:
        if _holds(paths[0], VIDEO_ENDINGS):
            raise UsageError(f"{paths[0]}: holds videos but no photo; use `vidalign track` for video")
        raise UsageError(f"{paths[0]}: holds no file with an ending such as .jpg")
    return found


def files_under(folder: str) -> list[Input]:
    """Whatever their endings."""
    return list(_walk(folder, None))


def as_source(file: Input | Source) -> Source:
    return Path(file) if isinstance(file, str) else file


def checked_root(root: Location) -> Source:
    """A prefix need not exist, and is not asked for."""
    folder = source_at(root)
    if isinstance(folder, Path) and not folder.is_dir():
        raise UsageError(f"--root {root}: no such folder")
    return folder


def _pictures_only(folder: Input) -> UsageError:
    return UsageError(
        f"{folder}: holds pictures but no video. If they are a video's numbered frames, give --sequences FPS; "
        "for separate photos, use `vidalign align`"
    )


def name_files(files: list[Input], root: str) -> dict[str, Input | Source]:
    """Each file once, by its key."""
    named: dict[str, Input | Source] = {}
    for file in files:
        relative = relative_to(str(file).removesuffix("/"), root)
        if not relative:
            raise UsageError(
                f"{file}: lies outside the root, {root}. {'Copy' if is_url(root) else 'Link'} it into that folder; or "
                "start another result, with a --root that holds every input; or, if the videos have moved, say where "
                "with --root"
            )
        named[key_of(relative)] = file
    return dict(sorted(named.items()))


def _by_place(paths: list[Input]) -> tuple[list[str], list[RemotePath]]:
    return [path for path in paths if isinstance(path, str)], [path for path in paths if not isinstance(path, str)]


def _is_folder(path: Input) -> bool:
    return os.path.isdir(path) if isinstance(path, str) else buckets.is_prefix(path)


def _holds(folder: Input, endings: frozenset[str]) -> bool:
    return any(_walk(folder, endings) if isinstance(folder, str) else buckets.objects_in(folder, endings))


def _files_in(folder: Input, endings: frozenset[str], sieve: Sieve) -> Sequence[Input]:
    return sieve(list(_walk(folder, endings))) if isinstance(folder, str) else buckets.objects_in(folder, endings)


def _walk(top: str, endings: frozenset[str] | None) -> Iterator[str]:
    """Each folder once, under its own name rather than a link's. Hidden names, such as `._a.mp4`, are passed over."""
    folders, seen = deque([top]), set[str]()
    inside = os.path.join(os.path.realpath(top), "")
    while folders:
        folder = folders.popleft()
        real = os.path.realpath(folder)
        if real in seen or (seen and inside.startswith(os.path.join(real, ""))):
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            yield folder  # To be reported as an input that cannot be read.
            continue
        for entry in entries:
            if is_hidden(entry.name):
                continue
            if entry.is_symlink() and os.path.isdir(entry.path):
                folders.append(entry.path)
            elif entry.is_dir(follow_symlinks=False):
                folders.appendleft(entry.path)
            elif endings is None or (
                (ending := ending_of(entry.name)) in endings
                and not (ending in SOURCE_CODE_ENDINGS and is_source_code(Path(entry.path)))
            ):
                yield entry.path
