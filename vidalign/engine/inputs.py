"""Finds the files that a command was pointed at, and names them."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from vidalign.arguments import check_argument
from vidalign.errors import UsageError
from vidalign.file_kinds import PHOTO_ENDINGS, VIDEO_ENDINGS, ending_of, is_numbered_picture
from vidalign.files import Location
from vidalign.store.export_records import RECORDS, exported_pictures
from vidalign.store.keys import key_of, relative_to

Paths = Location | Iterable[Location]

URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")  # `Path` turns :// into :/


def local_path(path: Location) -> str:
    """Absolute, with links left as they are."""
    text = os.fsdecode(path)
    if URL.match(text) and not os.path.lexists(text.partition("/")[0]):
        raise UsageError(f"{text}: vidalign reads and writes only files, since it seeks and renames; copy or mount it")
    if not text or "\0" in text:
        raise UsageError(f"{text!r} is not a path")
    # Past a link, `..` leads elsewhere than dropping the name before it would.
    head, parent, tail = f"{os.sep}{text}{os.sep}".rpartition(f"{os.sep}..{os.sep}")
    if parent and os.path.realpath(text) != os.path.realpath(os.path.abspath(text)):
        return os.path.abspath(os.path.join(os.path.realpath(head[1:] + parent), tail))
    return os.path.abspath(text)


def named_paths(inputs: Paths) -> list[str]:
    paths = []
    for path in [inputs] if isinstance(inputs, str | bytes | PathLike) else inputs:
        check_argument("each input", path, Path)
        paths.append(local_path(path))
    if not paths:
        raise UsageError("no input: name files or folders")
    if not any(map(os.path.lexists, paths)):
        raise UsageError(f"{paths[0]}: no such file or folder")
    return paths


def default_root(paths: list[str], found: list[str]) -> str:
    """The current folder if it holds every input, else the deepest folder that does."""
    inputs = set(found)  # A sequence is a folder, and needs a name from the root as a file does.
    folders = [path if os.path.isdir(path) and path not in inputs else os.path.dirname(path) for path in paths]
    here = os.getcwd()
    if all(relative_to(folder, here) is not None for folder in folders):
        return here
    return os.path.commonpath(folders)


def find_videos(paths: list[str], sequences: bool = False) -> list[str]:
    """Files that are named are taken whatever they are called. With `sequences`, folders of pictures are too."""
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
            continue
        files = _files_in(path, VIDEO_ENDINGS | PHOTO_ENDINGS if sequences else VIDEO_ENDINGS)
        videos = [file for file in files if ending_of(file) not in PHOTO_ENDINGS]
        videos += {os.path.dirname(file) for file in files if is_numbered_picture(os.path.basename(file))}
        if not videos and any(_walk(path, PHOTO_ENDINGS, set())):
            if sequences:
                raise UsageError(f"{path}: its pictures are not numbered; for separate photos, use `vidalign align`")
            if len(paths) == 1:
                raise _pictures_only(path)
        found += videos
    if not found:
        if any(_walk(paths[0], PHOTO_ENDINGS, set())):
            raise _pictures_only(paths[0])
        raise UsageError(f"{paths[0]}: holds no file with an ending such as .mp4")
    return found


def find_photos(paths: list[str]) -> list[str]:
    found = [file for path in paths for file in (_files_in(path, PHOTO_ENDINGS) if os.path.isdir(path) else [path])]
    if not found:
        if any(_walk(paths[0], VIDEO_ENDINGS, set())):
            raise UsageError(f"{paths[0]}: holds videos but no photo; use `vidalign track` for video")
        raise UsageError(f"{paths[0]}: holds no file with an ending such as .jpg")
    return found


def _pictures_only(folder: str) -> UsageError:
    return UsageError(
        f"{folder}: holds pictures but no video. If they are a video's numbered frames, give --sequences FPS; "
        "for separate photos, use `vidalign align`"
    )


def name_files(files: list[str], root: str) -> dict[str, str]:
    """Each file once, by its key."""
    named = {}
    for file in files:
        relative = relative_to(file, root)
        if not relative:
            raise UsageError(
                f"{file}: lies outside the root, {root}. Link it into that folder; or start another result, "
                "with a --root that holds every input; or, if the videos have moved, say where with --root"
            )
        named[key_of(relative)] = file
    return dict(sorted(named.items()))


def _files_in(folder: str, endings: frozenset[str]) -> list[str]:
    """vidalign's own overlays and crops are passed over, unless they are all that the folder holds."""
    export_folders = {str(parent) for parent in Path(folder).parents if os.path.isdir(parent / RECORDS)}
    files = list(_walk(folder, endings, export_folders))
    exported = {file for export_folder in export_folders for file in exported_pictures(export_folder)}
    return [file for file in files if file not in exported] or files


def _walk(top: str, endings: frozenset[str], export_folders: set[str]) -> Iterator[str]:
    """Each folder once, under its own name rather than a link's. Hidden names, such as `._a.mp4`, are passed over.

    Folders that an export has written to are added to `export_folders`.
    """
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
            if entry.name == RECORDS:
                export_folders.add(folder)
            if entry.name.startswith("."):
                continue
            if entry.is_symlink() and os.path.isdir(entry.path):
                folders.append(entry.path)
            elif entry.is_dir(follow_symlinks=False):
                folders.appendleft(entry.path)
            elif ending_of(entry.name) in endings and not _is_typescript(entry.path):
                yield entry.path


def _is_typescript(path: str) -> bool:
    """It shares its endings with transport streams."""
    if ending_of(path) not in (".ts", ".mts") or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            start = file.read(1024)
    except OSError:
        return False
    return bool(start) and b"\0" not in start and b"\xff" not in start
