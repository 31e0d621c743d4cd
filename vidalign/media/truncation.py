"""Tells whether a file ends before its own structure says it should. Most demuxers stop there without a word.

Stated durations cannot tell: sound files fall short of them too.
"""

from itertools import islice
from typing import BinaryIO

from vidalign.errors import reading_input
from vidalign.media.boxes import SEGMENT, bytes_at, matroska_elements, mp4_boxes
from vidalign.sources.opening import open_binary, size_of
from vidalign.sources.source import VideoInput


def is_cut_short(video: VideoInput, format_name: str) -> bool:
    check = CHECKS.get(format_name.partition(",")[0])
    if check is None:
        return False
    with reading_input(), open_binary(video) as file:
        return check(file, size_of(file))


def _mp4(file: BinaryIO, size: int) -> bool:
    last = next((kind for kind, _, end in mp4_boxes(file) if end > size), None)
    return last in (b"mdat", b"moof", b"moov")  # Phones append trailers that are no boxes.


def _matroska(file: BinaryIO, size: int) -> bool:
    return any(kind == SEGMENT and end > size for kind, _, end in islice(matroska_elements(file, 0, size), 3))


def _avi(file: BinaryIO, size: int) -> bool:
    position = 0
    while (header := bytes_at(file, position, 8))[:4] == b"RIFF":
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe.
            break
        if position + 8 + length > size:
            return True
        position += 8 + length + length % 2
    return False


def _transport_stream(file: BinaryIO, size: int) -> bool:
    """Whole files end on a packet: 188 bytes from a sync byte, with or without a timecode or error correction."""
    layouts = ((188, 188), (188, 192), (204, 204))
    return size > 1024 and not any(
        all(bytes_at(file, size - last - back * spacing, 1) == b"\x47" for back in range(3))
        for last, spacing in layouts
    )


def _gif(file: BinaryIO, size: int) -> bool:
    return b"\0;" not in bytes_at(file, max(0, size - 256), 256)


CHECKS = {"mov": _mp4, "matroska": _matroska, "avi": _avi, "mpegts": _transport_stream, "gif": _gif}
