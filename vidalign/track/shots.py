"""Finds cuts. A frame that looks like one is held for a moment, to see whether the old picture comes back."""

from collections import deque
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from vidalign.arrays import Array
from vidalign.frame import Frame
from vidalign.track.thumbnails import REACH, thumbnail, unlikeness

SUDDEN = 0.25  # how far a cut's unlikeness stands above that of the frames around it
UNEXPLAINED = 0.25  # and how much of it is left when motion is allowed for
FLASH_SECONDS = 0.25
MOST_HELD = 12  # frames, which bounds the memory at any frame rate


class Seen(NamedTuple):
    frame: Frame
    thumbnail: Array
    cut: bool = False  # it is the first of a new shot


class CutFinder:
    def __init__(self) -> None:
        self._last: Array | None = None
        self._recent: deque[float] = deque([0.0], maxlen=5)
        self._held: list[Seen] = []

    def push(self, frame: Frame) -> list[Seen]:
        return self._take(Seen(frame, thumbnail(frame)))

    def finish(self) -> list[Seen]:
        ready = []
        while self._held:
            ready += self._settle()
        return ready

    def _take(self, seen: Seen) -> list[Seen]:
        if self._last is None:
            return self._release([seen])
        if self._held:
            self._held.append(seen)
            if unlikeness(self._last, seen.thumbnail, REACH) < 0.7 * UNEXPLAINED:  # A flash.
                held, self._held = self._held, []
                return self._release(held)
            waited = seen.frame.time - self._held[0].frame.time
            return self._settle() if waited >= FLASH_SECONDS or len(self._held) >= MOST_HELD else []
        change = unlikeness(self._last, seen.thumbnail, 0)
        sudden = change > SUDDEN and change > median(self._recent) + SUDDEN
        self._recent.append(change)
        if sudden and unlikeness(self._last, seen.thumbnail, REACH) > UNEXPLAINED:
            self._held = [seen]
            return []
        return self._release([seen])

    def _settle(self) -> list[Seen]:
        """The old picture did not come back: a cut, unless what follows changes as fast, as in a whip pan."""
        (first, *rest), self._held = self._held, []
        after = [unlikeness(a.thumbnail, b.thumbnail, 0) for a, b in pairwise([first, *rest])]
        cut = not after or self._recent[-1] > min(median(after), after[0]) + SUDDEN / 2 or after[-1] < SUDDEN
        # Damage smears a picture, and the next keyframe mends it; neither is an edit.
        ready = self._release([first._replace(cut=cut and not first.frame.corrupt)])
        return ready + [released for seen in rest for released in self._take(seen)]

    def _release(self, ready: list[Seen]) -> list[Seen]:
        self._last = ready[-1].thumbnail
        return ready
