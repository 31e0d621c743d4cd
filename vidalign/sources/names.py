"""Names inputs by their path from a root, and finds them again."""

import os
import re
from pathlib import Path

from vidalign.sources.remote.path import RemotePath
from vidalign.sources.remote.urls import is_url
from vidalign.sources.source import Source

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


def root_from(folder: Source, root: str) -> str:
    """The way to the root from a folder that may move with it."""
    if is_url(root) or isinstance(folder, RemotePath):
        return root
    try:
        return os.path.relpath(os.path.realpath(root), os.path.realpath(folder))
    except ValueError:  # On another drive.
        return root


def possible_roots(folder: Source, root: str, from_folder: str) -> list[str]:
    """Where the inputs may be: moved with the folder, or left where they were."""
    if is_url(root) or isinstance(folder, RemotePath):
        return [root]
    moved = os.path.normpath(os.path.join(os.path.realpath(folder), from_folder))
    return [root] if moved == os.path.realpath(root) else [moved, root]
