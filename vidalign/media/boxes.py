"""Walks the boxes that MP4 and Matroska files are made of: each one's kind, and where its content starts and ends."""

import math
from collections.abc import Callable, Iterator
from typing import BinaryIO

MOST_BOXES = 1_000_000
SEGMENT, CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # all of a Matroska file, and some of its frames
Boxes = Callable[[BinaryIO, int, int], Iterator[tuple[bytes, int, int]]]


def bytes_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def mp4_boxes(file: BinaryIO, position: int = 0, stop: float = math.inf) -> Iterator[tuple[bytes, int, int]]:
    for _ in range(MOST_BOXES):
        header = bytes_at(file, position, 16) if position < stop else b""
        is_large = header[:4] == b"\0\0\0\1"
        length = int.from_bytes(header[8:] if is_large else header[:4])
        if len(header) < 8 or length < 8:
            return
        yield header[4:8], position + (16 if is_large else 8), position + length
        position += length


def matroska_elements(file: BinaryIO, position: int, stop: int) -> Iterator[tuple[bytes, int, int]]:
    """Those of the header. One of unknown length, as a live recording leaves it, ends at `stop`."""
    for _ in range(MOST_BOXES):
        header = bytes_at(file, position, 12).ljust(12, b"\0") if position < stop else bytes(12)
        kind_width = 9 - header[0].bit_length()
        width = 9 - header[kind_width].bit_length()
        if kind_width > 4 or width > 8 or header.startswith(CLUSTER):
            return
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[kind_width : kind_width + width]) & unknown
        start = position + kind_width + width
        position = stop if length == unknown else start + length
        yield header[:kind_width], start, position
