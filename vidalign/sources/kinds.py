"""Which files are taken for videos, for photos, and for the numbered pictures of a sequence."""

import os
import re
from typing import TypeGuard

from vidalign.errors import InputError
from vidalign.sources.source import Source, VideoInput

VIDEO_ENDINGS = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265",
    ".hevc", ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpe",
    ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogv", ".qt", ".rm", ".rmvb", ".ts", ".vob", ".webm", ".wmv", ".wtv",
    ".y4m",
})  # fmt: skip
PHOTO_ENDINGS = frozenset({
    ".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff",
    ".webp",
})  # fmt: skip
SOURCE_CODE_ENDINGS = ".ts", ".mts"  # TypeScript shares them with transport streams.
# What network drives and operating systems keep among users' files: thumbnails, deleted files and snapshots.
SYSTEM_NAMES = frozenset({
    "#recycle", "#snapshot", "$recycle.bin", "@eadir", "@recently-snapshot", "@recycle", "__macosx", "desktop.ini",
    "system volume information", "thumbs.db",
})  # fmt: skip
NUMBER = re.compile(r"[0-9]+")


def ending_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.casefold() in SYSTEM_NAMES


def is_numbered_picture(name: str) -> bool:
    stem = os.path.splitext(name)[0]
    return ending_of(name) in PHOTO_ENDINGS and not name.startswith(".") and bool(NUMBER.search(stem))


def is_source_code(path: Source) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError:
        return False
    return bool(start) and b"\0" not in start and b"\xff" not in start


def is_sequence(video: VideoInput) -> TypeGuard[Source]:
    return isinstance(video, Source) and video.is_dir()


def sequence_pictures(folder: Source) -> list[Source]:
    """A folder's numbered pictures in natural order, 2 before 10. They must be one series."""
    from natsort import natsorted

    pictures = [file for file in folder.iterdir() if is_numbered_picture(file.name)]
    if not pictures:
        raise InputError("no_frames", "the folder holds no numbered pictures")
    series: dict[str, Source] = {}
    numbered: dict[tuple[int, ...], Source] = {}
    for picture in sorted(pictures, key=str):
        series.setdefault(NUMBER.sub("0", picture.stem.casefold()), picture)
        first = numbered.setdefault(tuple(map(int, NUMBER.findall(picture.stem))), picture)
        if len(series) > 1 or first != picture:
            other = next(iter(series.values())) if len(series) > 1 else first
            raise InputError(
                "not_video", f"{other.name} and {picture.name} belong to two series; give each a folder of its own"
            )
    return natsorted(pictures, key=lambda picture: picture.stem.casefold())
