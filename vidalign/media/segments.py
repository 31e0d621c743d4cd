"""Cuts a long video into ranges of frames that can each be reached by seeking."""

import zlib
from array import array
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vidalign.arrays import Array
from vidalign.media.reader import DECODE_ORDER_STAMPS, Entry, VideoReader


class Segment(NamedTuple):
    entry: Entry | None  # where its warm-up begins; None for the start of the file
    first_frame: int
    start: float  # the time of its first frame
    stop: float  # and of the next segment's; infinite for the last
    checksum: int  # of its frames' times, as the packets promise them


def times_checksum(times: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(times, np.float64).tobytes())


def plan_segments(reader: VideoReader, seconds: float, warm_up: float, beat: Callable[[], None]) -> list[Segment]:
    """Even segments of about `seconds`; none if the video is short or cannot be sought exactly. Uses the reader up."""
    index = _index(reader, beat)
    if index is None:
        return []
    stamps, key_stamps, key_seeks = index
    with VideoReader(reader.path) as start:
        next(start.pictures())
    if start.clock.origin != stamps[0] or start.geometry is None:
        return []
    times = (stamps - stamps[0]) * reader.time_base.numerator / reader.time_base.denominator
    count = min(len(times), max(1, round(times[-1] / seconds)))
    firsts = np.unique(np.searchsorted(times, np.arange(count) * times[-1] / count)).tolist()
    segments = []
    for first, stop in zip(firsts, [*firsts[1:], len(times)], strict=True):
        warm = int(np.searchsorted(times, times[first] - warm_up, "right")) - 1
        # Two keyframes back: after the nearer one, an open group of pictures still needs the one before.
        key = int(np.searchsorted(key_stamps, stamps[max(warm, 0)], "right")) - 2
        entry = Entry(int(key_seeks[key]), int(stamps[warm]), int(stamps[0]), start.geometry) if key > 0 else None
        lead = float((stamps[first] - (key_stamps[key] if entry else stamps[0])) * reader.time_base)
        if lead > warm_up + max(seconds, 60):  # Keyframes are so rare that segments would mostly decode each other.
            return []
        end = float(times[stop]) if stop < len(times) else np.inf
        segments.append(Segment(entry, first, float(times[first]), end, times_checksum(times[first:stop])))
    return segments if len(segments) > 1 else []


def _index(reader: VideoReader, beat: Callable[[], None]) -> tuple[Array, Array, Array] | None:
    """The frames' stamps in order, and each keyframe's own stamp and the one to seek it by."""
    stamps, key_stamps, key_seeks = array("q"), array("q"), array("q")
    by_decode_order, latest = reader.container.format.name in DECODE_ORDER_STAMPS, -np.inf
    for packet in reader.packets():
        beat()
        stamp = packet.dts if by_decode_order else packet.pts
        if stamp is None or (packet.dts is not None and packet.dts <= latest):
            return None
        latest = latest if packet.dts is None else packet.dts
        if not packet.is_discard:
            stamps.append(stamp)
        if packet.is_keyframe:
            key_stamps.append(stamp)
            key_seeks.append(stamp if packet.dts is None else packet.dts)
    ordered = np.unique(stamps)
    return (ordered, np.array(key_stamps), np.array(key_seeks)) if 1 < len(ordered) == len(stamps) else None
