"""Reads the margins that an MP4, QuickTime or Matroska file tells a player to cut off. PyAV 18 does not give them."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from av.video.stream import VideoStream

from vidalign.errors import reading_input
from vidalign.media.boxes import SEGMENT, Boxes, bytes_at, matroska_elements, mp4_boxes
from vidalign.sources.opening import open_binary, size_of
from vidalign.sources.source import VideoInput

SAMPLE_ENTRY_BYTES = 78  # of fixed fields, before the boxes that describe an MP4's pictures
TRACKS, TRACK, VIDEO = b"\x16\x54\xae\x6b", b"\xae", b"\xe0"
# Width, height, and the margins at the left, top, right and bottom.
MATROSKA_FIELDS = b"\xb0", b"\xba", b"\x54\xcc", b"\x54\xbb", b"\x54\xdd", b"\x54\xaa"


class Cropping(NamedTuple):
    """In stored pixels. It holds only for pictures of this size: a decoder may have cut the margins off already."""

    width: int
    height: int
    left: int
    top: int
    right: int
    bottom: int

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.height - self.bottom), slice(self.left, self.width - self.right)


def cropping_of(video: VideoInput, stream: VideoStream) -> Cropping | None:
    """None also for margins that make no sense, which players ignore."""
    read = {"mov": _clean_aperture, "matroska": _pixel_crop}.get(stream.container.format.name.partition(",")[0])
    if read is None:
        return None
    with reading_input(), open_binary(video) as file:
        found = read(file, stream)
    if found is None or min(found) < 0 or not any(found[2:]):
        return None
    return found if all(side.stop - side.start >= 2 for side in found.window) else None


def _clean_aperture(file: BinaryIO, stream: VideoStream) -> Cropping | None:
    for track in _inside(file, mp4_boxes, (0, size_of(file)), b"moov", b"trak"):
        headers = (bytes_at(file, start, 24) for start, _ in _inside(file, mp4_boxes, track, b"tkhd"))
        if stream.id not in (
            int.from_bytes(header[20:] if header[:1] == b"\1" else header[12:16]) for header in headers
        ):
            continue
        for start, end in _inside(file, mp4_boxes, track, b"mdia", b"minf", b"stbl", b"stsd"):
            _, entry, entry_end = next(mp4_boxes(file, start + 8, end), (b"", 0, 0))
            for at, at_end in _inside(file, mp4_boxes, (entry + SAMPLE_ENTRY_BYTES, entry_end), b"clap"):
                if at_end - at >= 32:
                    return _margins(bytes_at(file, entry + 24, 4), bytes_at(file, at, 32))
    return None


def _margins(size: bytes, aperture: bytes) -> Cropping | None:
    """An aperture is four fractions: its width and height, and how far its centre lies from the picture's."""
    width, height = struct.unpack(">2H", size)
    fractions = list(struct.iter_unpack(">2i", aperture))
    if not all(denominator for _, denominator in fractions):
        return None
    shown_width, shown_height, x, y = (numerator / denominator for numerator, denominator in fractions)
    left, top = int((width - shown_width) / 2 + x), int((height - shown_height) / 2 + y)
    return Cropping(width, height, left, top, width - left - int(shown_width), height - top - int(shown_height))


def _pixel_crop(file: BinaryIO, stream: VideoStream) -> Cropping | None:
    tracks = _inside(file, matroska_elements, (0, size_of(file)), SEGMENT, TRACKS, TRACK, VIDEO)
    for track, its_stream in zip(tracks, stream.container.streams.video, strict=False):
        if its_stream.index == stream.index:
            fields = {kind: bytes_at(file, at, min(end - at, 8)) for kind, at, end in matroska_elements(file, *track)}
            return Cropping(*(int.from_bytes(fields.get(kind, b"")) for kind in MATROSKA_FIELDS))
    return None


def _inside(file: BinaryIO, boxes: Boxes, within: tuple[int, int], *path: bytes) -> Iterator[tuple[int, int]]:
    """Where the content lies of each box that these kinds lead to."""
    for kind, start, end in boxes(file, *within):
        if kind == path[0]:
            content = start, min(end, within[1])
            yield from _inside(file, boxes, content, *path[1:]) if path[1:] else [content]
            if kind == b"moov":  # Thousands of fragments may follow.
                return
