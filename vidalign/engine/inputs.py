"""Finds the files that a command was pointed at, and names them."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from os import PathLike

from vidalign.errors import UsageError
from vidalign.store.keys import key_of, relative_to

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]

VIDEO_ENDINGS = frozenset(
    [
        ".264",
        ".265",
        ".3g2",
        ".3gp",
        ".asf",
        ".avi",
        ".dav",
        ".divx",
        ".dv",
        ".f4v",
        ".flv",
        ".gif",
        ".h264",
        ".h265",
        ".hevc",
        ".ivf",
        ".m1v",
        ".m2t",
        ".m2ts",
        ".m2v",
        ".m4v",
        ".mjpeg",
        ".mjpg",
        ".mkv",
        ".mov",
        ".mp4",
        ".mpe",
        ".mpeg",
        ".mpg",
        ".mts",
        ".mxf",
        ".nut",
        ".ogv",
        ".qt",
        ".rm",
        ".rmvb",
        ".ts",
        ".vob",
        ".webm",
        ".wmv",
        ".wtv",
        ".y4m",
    ]
)
# HEIC and AVIF cannot be read, but are listed so that they are reported rather than passed over.
PHOTO_ENDINGS = frozenset(
    [".avif", ".heic", ".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"]
)
URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")  # `Path` turns :// into :/


def local_path(path: str | PathLike[str]) -> str:
    """Absolute, with links left as they are."""
    text = os.fspath(path)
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
    paths = [local_path(path) for path in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    if not paths:
        raise UsageError("no input: name files or folders")
    if not any(map(os.path.lexists, paths)):
        raise UsageError(f"{paths[0]}: no such file or folder")
    return paths


def default_root(paths: list[str]) -> str:
    """The current folder if it holds every input, else the deepest folder that does."""
    here = os.getcwd()
    if all(relative_to(path, here) is not None for path in paths):
        return here
    return os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in paths])


def find_files(paths: list[str], endings: frozenset[str]) -> list[str]:
    """Files that are named are taken whatever they are called; in folders, those with one of the endings."""
    files = [file for path in paths for file in (_walk(path, endings) if os.path.isdir(path) else [path])]
    if not files:
        raise UsageError(f"{paths[0]}: holds no file with an ending such as {'.mp4' if '.mp4' in endings else '.jpg'}")
    return files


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


def _walk(top: str, endings: frozenset[str]) -> Iterator[str]:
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
            if entry.name.startswith("."):
                continue
            if entry.is_symlink() and os.path.isdir(entry.path):
                folders.append(entry.path)
            elif entry.is_dir(follow_symlinks=False):
                folders.appendleft(entry.path)
            elif (ending := os.path.splitext(entry.name)[1].lower()) in endings and not _is_script(entry.path, ending):
                yield entry.path


def _is_script(path: str, ending: str) -> bool:
    """TypeScript shares its endings with transport streams."""
    if ending not in (".ts", ".mts") or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        start = file.read(1024)
    return bool(start) and b"\0" not in start and b"\xff" not in start
