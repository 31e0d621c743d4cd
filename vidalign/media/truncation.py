"""Tells whether a file ends before its own structure says it should. Most demuxers stop there without a word.

Stated durations cannot tell: sound files fall short of them too.
"""

from collections.abc import Iterator
from typing import BinaryIO

from vidalign.errors import reading_input
from vidalign.files import VideoInput, open_binary, size_of

MOST_BOXES = 1_000_000


def is_cut_short(video: VideoInput, format_name: str) -> bool:
    check = CHECKS.get(format_name.partition(",")[0])
    if check is None:
        return False
    with reading_input(), open_binary(video) as file:
        return check(file, size_of(file))


def _at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def mp4_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The kind of each outermost box, where it starts, and where it says that it ends."""
    position = 0
    for _ in range(MOST_BOXES):
        header = _at(file, position, 16)
        length = int.from_bytes(header[8:] if header[:4] == b"\0\0\0\1" else header[:4])
        if len(header) < 8 or length < 8:
            return
        yield header[4:8], position, position + length
        position += length


def _mp4(file: BinaryIO, size: int) -> bool:
    last = next((kind for kind, _, end in mp4_boxes(file) if end > size), None)
    return last in (b"mdat", b"moof", b"moov")  # Phones append trailers that are no boxes.


def _matroska(file: BinaryIO, size: int) -> bool:
    start = _at(file, 0, 256)
    at = start.find(b"\x18\x53\x80\x67") + 4
    if not 4 <= at < len(start):
        return False
    width = 9 - start[at].bit_length()
    unknown = (1 << 7 * width) - 1  # A live recording never fills its length in.
    length = int.from_bytes(start[at : at + width]) & unknown
    return length != unknown and at + width + length > size


def _avi(file: BinaryIO, size: int) -> bool:
    position = 0
    while (header := _at(file, position, 8))[:4] == b"RIFF":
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
        all(_at(file, size - last - back * spacing, 1) == b"\x47" for back in range(3)) for last, spacing in layouts
    )


def _gif(file: BinaryIO, size: int) -> bool:
    return b"\0;" not in _at(file, max(0, size - 256), 256)


CHECKS = {"mov": _mp4, "matroska": _matroska, "avi": _avi, "mpegts": _transport_stream, "gif": _gif}
