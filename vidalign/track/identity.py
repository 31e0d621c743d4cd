"""Decides whether a face that turns up is one that was lost, by where it is and how it looks."""

import math
from collections.abc import Iterable

import numpy as np

from vidalign.arrays import Array
from vidalign.track.tracks import Track

MEMORY_SECONDS = 5.0
SLIDE_SECONDS = 0.4
DOORWAY = 1.5  # log odds against a face that left the frame: where one went out, others come in
ALIKE = 0.36  # likeness at which one person and two are equally likely
LIKENESS_WEIGHT = 14.0  # log odds for each unit of likeness


def likeness(first: Iterable[Array], second: Iterable[Array]) -> float:
    """The mean of the few best matches, since only some of the views will be from the same side."""
    matches = np.sort(np.array(list(first)) @ np.array(list(second)).T, axis=None)
    return float(matches[-max(1, len(matches) // 8) :].mean())


def odds(lost: Track, found: Track) -> float:
    """The log odds that `found` continues `lost`."""
    end, start = lost.last, found.first
    gap = start.time - end.time
    # A shape that was sliding off its face may have lasted a moment longer than the face took to be found again.
    if gap > MEMORY_SECONDS + 0.2 or (gap <= 0 and (gap < -SLIDE_SECONDS or start.apart(end) > 1)):
        return -math.inf
    gap = abs(gap)
    # A hidden face stays where it was, or goes on as it was going.
    places = end.centre, end.centre + lost.drift * min(gap, 1.0), end.centre + lost.drift * gap
    distance = min(abs(start.centre - place) for place in places) / end.size
    reach = 0.3 + 0.8 * math.sqrt(gap)
    growth = math.log(start.size / end.size) / (0.2 + 0.15 * math.sqrt(gap))
    motion = 2.0 - 2 * math.log(reach) - 1.5 * math.log1p((2 * distance / reach) ** 2) - growth**2 / 2
    motion -= DOORWAY * min(gap, 1.0) * lost.at_edge
    return motion + LIKENESS_WEIGHT * (likeness(lost.looks, found.looks) - ALIKE)


def predecessor(found: Track, lost: list[Track], least_odds: float) -> Track | None:
    best = max(lost, key=lambda track: odds(track, found), default=None)
    return best if best is not None and odds(best, found) > least_odds else None
