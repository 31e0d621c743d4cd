"""Cuts a long video into segments that can each be reached by seeking."""

import zlib

import numpy as np

from vidalign import __version__
from vidalign.jobs.track.work import Segment, TrackingSetup
from vidalign.media.choice import FrameChoice
from vidalign.media.excerpt import CannotSeek, Excerpt, PacketIndex
from vidalign.media.indexing import chosen_excerpt
from vidalign.sources.state import FileState
from vidalign.store.keys import digest
from vidalign.track.tracker import DELAY, WARM_UP

LOOK_AHEAD = DELAY + 1  # seconds that are tracked after a segment, since its last rows depend on them
CONTEXT_FRAMES = 3  # the fewest that are tracked on each side of a segment, where frames are far apart
LONGEST_LEAD = 60.0  # seconds from a keyframe to a warm-up that are always worth decoding


def plan_segments(index: PacketIndex, choice: FrameChoice, setup: TrackingSetup, state: FileState) -> list[Segment]:
    """Even segments of about `segment_seconds`; none if the chosen frames make only one."""
    whole, seconds = chosen_excerpt(index, choice), setup.settings.segment_seconds
    times, frames = whole.times, np.searchsorted(index.numbers, whole.numbers)
    if len(times) < 2:
        return []
    span = times[-1] - times[0]
    count = min(len(times), max(1, round(span / seconds)))
    firsts = np.unique(np.searchsorted(times, times[0] + np.arange(count) * span / count)).tolist()
    if len(firsts) < 2:
        return []
    keyframe_times = index.times[index.is_keyframe[index.packet_of]]
    segments = []
    for first, following in zip(firsts, [*firsts[1:], None], strict=True):
        begin = int(np.searchsorted(times, times[first] - WARM_UP, "right")) - 1
        begin = max(0, min(begin, first - CONTEXT_FRAMES))
        end = len(times)
        if following is not None:
            end = max(int(np.searchsorted(times, times[following] + LOOK_AHEAD)), following + CONTEXT_FRAMES) + 1
        keyframe_time = keyframe_times[keyframe_times <= times[begin]].max(initial=index.times[0])
        if first and times[begin] - keyframe_time > max(seconds, LONGEST_LEAD):
            raise CannotSeek("its keyframes are so rare that segments would mostly decode each other")
        # One keyframe more than needed: with intra refresh, a keyframe alone does not give a whole picture.
        excerpt = index.excerpt(frames[begin:end], whole.last_duration, spare_keyframes=int(not choice.is_sampled))
        first_frame = int(whole.numbers[first])
        next_frame = None if following is None else int(whole.numbers[following])
        segments.append(Segment(_name(excerpt, first_frame, setup, state), excerpt, first_frame, next_frame))
    return segments


def _name(excerpt: Excerpt, first_frame: int, setup: TrackingSetup, state: FileState) -> str:
    frames = zlib.crc32(excerpt.numbers.tobytes() + excerpt.times.tobytes())
    return digest(ascii([__version__, setup.manifest.settings, setup.manifest.columns, state, first_frame, frames]))
