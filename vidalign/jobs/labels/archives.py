"""Reads the files of a zip where they are. Nothing is unpacked."""

import lzma
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import cast

from vidalign.errors import UsageError
from vidalign.sources.kinds import ending_of

File = Path | zipfile.Path
MOST_BYTES = 256 << 20  # of one file in a zip, unpacked: the keypoints of 200,000 faces


def is_collection(source: Path) -> bool:
    return source.is_dir() or ending_of(source.name) == ".zip"


def files_in(source: Path) -> list[File]:
    """Of a folder or a zip, at any depth, but for the hidden ones."""
    files: list[File] = [*sorted(source.rglob("*"))] if source.is_dir() else sorted(zipped_files(source), key=str)
    return [file for file in files if not file.name.startswith(".")]


def zipped_files(archive: Path) -> list[File]:
    try:
        opened = zipfile.ZipFile(archive)
    except OSError as error:
        raise UsageError(f"{archive}: {error.strerror}") from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise UsageError(f"{archive}: not a zip, or cut short ({error})") from error
    for member in opened.infolist():
        if leads_outside(member.filename):
            raise UsageError(f"{archive}: the name {member.filename} leads out of the zip")
        if member.file_size > MOST_BYTES:
            raise UsageError(f"{archive}: {member.filename} is over the limit of {MOST_BYTES >> 20} MB; unpack the zip")
    root = zipfile.Path(opened)
    return [root / member.filename for member in opened.infolist() if not member.is_dir()]


def folder_of(file: File) -> File:
    return cast(File, file.parent)


def leads_outside(name: str) -> bool:
    path = PureWindowsPath(name)  # It knows both kinds of slash.
    return bool(path.anchor) or ".." in path.parts


def read_file(file: File) -> bytes:
    if isinstance(file, Path):
        return file.read_bytes()
    try:
        with file.open("rb") as member:
            return member.read(MOST_BYTES)  # Its stated size may be a lie.
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError) as error:
        raise UsageError(f"{file}: cannot be unpacked ({error})") from error
