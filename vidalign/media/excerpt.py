"""Some frames of a video, with the packets that must be decoded to get them."""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Geometry


class CannotSeek(Exception):
    """The frames can be had only by decoding the video from its start. The text says why."""


class FirstFrame(NamedTuple):
    """What a reader learns from the start of a video, and so cannot learn after a seek."""

    stamp: int | None
    geometry: Geometry
    rotation: int  # degrees counter-clockwise


class Excerpt(NamedTuple):
    first_frame: FirstFrame
    seek: int | None  # where to start reading; None for the start of the file
    packets: Array  # the stamps of those to decode, in the file's order
    follows_skip: Array  # for each of them, whether packets before it are left out
    stamps: Array  # of the wanted frames, in the order of showing
    numbers: Array
    times: Array
    last_duration: float
    reaches_end: bool  # of the file, where a recording that is cut short may lack its last frames


class PacketIndex(NamedTuple):
    """What a file's packets promise about a stretch of its frames."""

    first_frame: FirstFrame
    from_start: bool  # whether the stretch begins with the file's first packet
    to_end: bool
    # For each packet, in the file's order:
    stamps: Array
    seeks: Array  # the stamp to seek it by
    is_keyframe: Array
    # For each frame, in the order of showing:
    packet_of: Array
    numbers: Array
    times: Array
    ends: Array

    def excerpt(self, frames: Array, last_duration: float, spare_keyframes: int = 0) -> Excerpt:
        """`frames` are rising indices into `times`. Decoding can be begun some keyframes earlier than it must."""
        keyframes = np.flatnonzero(self.is_keyframe)
        wanted = self.packet_of[frames]
        # By stamp, not place: in an open group of pictures, frames after a keyframe in the file may show before it.
        groups = np.searchsorted(self.stamps[keyframes], self.stamps[wanted], "right") - 1
        groups[:1] -= spare_keyframes
        begins = np.where(groups >= 0, np.append(keyframes, 0)[groups.clip(min=0)], 0)
        edges = np.zeros(len(self.stamps) + 1, int)
        np.add.at(edges, begins, 1)
        np.add.at(edges, wanted + 1, -1)
        needed = np.flatnonzero(np.cumsum(edges) > 0)
        # Some demuxers land a little late, so the seek goes one keyframe further back. Reading on costs little.
        earlier = keyframes[keyframes < needed[0]] if len(needed) else keyframes[:0]
        seek = int(self.seeks[earlier[-1] if len(earlier) else 0])
        return Excerpt(
            first_frame=self.first_frame,
            seek=None if self.from_start and len(earlier) < 2 else seek,
            packets=self.stamps[needed],
            follows_skip=np.diff(needed, prepend=needed[:1]) > 1,
            stamps=self.stamps[wanted],
            numbers=self.numbers[frames],
            times=self.times[frames],
            last_duration=last_duration,
            reaches_end=self.to_end and len(self.times) - 1 in frames[-1:],
        )
