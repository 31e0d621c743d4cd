"""Finds cuts. A frame that may be one is held for a moment, to see what follows it."""

from collections import deque
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Frame
from vidalign.shots.bars import without_bars
from vidalign.shots.thumbnails import (
    BLANK_CONTRAST,
    FAINT_CONTRAST,
    REACH,
    contrast,
    have_one_caption,
    measure_mix,
    replaced_share,
    thumbnail,
    tone_distance,
    unlikeness,
)
from vidalign.shots.timing import FAR_STEP, TimedFrame

# Changes are in the unit of `unlikeness`. What is left of one when blocks may move is *unexplained*.
MIN_SUDDEN_CHANGE = 0.08  # over that of the frames before, from which a frame is examined
MIN_REPLACED_SHARE = 0.55  # less is something within the picture: a face that turns up, or a tile of a video call
MIN_UNEXPLAINED, MIN_UNEXPLAINED_UNDER_CAPTION = 0.28, 0.11
MAX_BLEND_RESIDUAL = 0.05
MIN_UNEXPLAINED_SHARE = 0.4  # of the whole change; a jolt of the camera leaves less
CLEAR_UNEXPLAINED, CLEAR_REPLACED_SHARE = 0.38, 0.9  # from which a calm shot on one side is enough
NEIGHBOURS = 2  # steps on each side that a cut must stand out from; one is too few where frames are repeated
# Between far frames people and cameras move a long way, so the tones must change as well.
MIN_FAR_UNEXPLAINED, MIN_FAR_TONE_DISTANCE = 0.45, 0.35
FLASH_SECONDS = 0.25  # within which the old picture may come back
MAX_HELD = 12  # frames, which bounds the memory at any frame rate


class MarkedFrame(NamedTuple):
    frame: Frame
    thumbnail: Array
    after_jump: bool
    after_cut: bool = False


class CutFinder:
    def __init__(self) -> None:
        self._before: deque[Array] = deque(maxlen=NEIGHBOURS + 1)  # the shot's latest thumbnails
        self._time = 0.0  # of the last of them
        self._changes: deque[float] = deque([0.0], maxlen=5)
        self._held: list[MarkedFrame] = []

    def push(self, timed: TimedFrame) -> list[MarkedFrame]:
        return self._take(MarkedFrame(timed.frame, thumbnail(timed.frame), timed.after_jump))

    def finish(self) -> list[MarkedFrame]:
        ready = []
        while self._held:
            ready += self._decide()
        return ready

    def _take(self, marked: MarkedFrame) -> list[MarkedFrame]:
        if self._held:
            self._held.append(marked)
            waited = marked.frame.time - self._held[0].frame.time
            return self._decide() if waited >= FLASH_SECONDS or len(self._held) >= MAX_HELD else []
        if not self._before:
            return self._release([marked])
        if marked.frame.time - self._time >= FAR_STEP:
            *before, after = without_bars([*self._before, marked.thumbnail])
            cut = _is_far_cut(before, after)
            return self._release([marked], cut_at=0 if cut else None)
        if self._is_sudden(marked.thumbnail):
            self._held = [marked]
            return []
        return self._release([marked])

    def _is_sudden(self, cells: Array) -> bool:
        before, after = without_bars([self._before[-1], cells])
        change = unlikeness(before, after, 0)
        sudden = change > MIN_SUDDEN_CHANGE and change > median(self._changes) + MIN_SUDDEN_CHANGE
        self._changes.append(change)
        return sudden and replaced_share(before, after) > MIN_REPLACED_SHARE

    def _decide(self) -> list[MarkedFrame]:
        """Release the first held frames, as a cut or not, and take the others anew."""
        held, self._held = self._held, []
        pictures = list(without_bars([*self._before, *(marked.thumbnail for marked in held)]))
        count, cut_at = classify_change(pictures[: len(self._before)], pictures[len(self._before) :])
        ready = self._release(held[:count], cut_at)
        for marked in held[count:]:
            ready += self._take(marked)
        return ready

    def _release(self, ready: list[MarkedFrame], cut_at: int | None = None) -> list[MarkedFrame]:
        # Damage smears a picture, and that is no edit.
        if cut_at is not None and not ready[cut_at].frame.corrupt:
            ready[cut_at] = ready[cut_at]._replace(after_cut=True)
            self._before.clear()
            self._before.append(ready[-1].thumbnail)
        else:
            self._before.extend(marked.thumbnail for marked in ready)
        self._time = ready[-1].frame.time
        return ready


def classify_change(before: list[Array], after: list[Array]) -> tuple[int, int | None]:
    """How many of the frames after a sudden change belong to it, and which of them begins a shot, if any."""
    first_change = _unexplained(before[-1], after[0])
    is_blend = len(after) > 1 and _is_blend_or_blank(before[-1], after[0], after[1])
    if first_change < MIN_UNEXPLAINED_UNDER_CAPTION and not is_blend:
        return 1, None
    for index in range(1, len(after)):
        if _unexplained(before[-1], after[index]) < min(0.7 * MIN_UNEXPLAINED, 0.6 * first_change):  # A flash.
            return index + 1, None
    if is_blend and _is_cut(before, after[1:]):
        return 2, 0 if first_change > _unexplained(after[0], after[1]) else 1
    return 1, 0 if _is_cut(before, after) else None


def _is_cut(before: list[Array], after: list[Array]) -> bool:
    """A new picture, at once. A whip pan or a passer-by changes the frames on either side nearly as much."""
    last, first = before[-1], after[0]
    fainter, clearer = sorted([contrast(last), contrast(first)])
    fading = fainter < BLANK_CONTRAST and clearer < FAINT_CONTRAST
    share = replaced_share(last, first)
    if fading or share <= MIN_REPLACED_SHARE:
        return False
    unexplained = _unexplained(last, first)
    needed = MIN_UNEXPLAINED_UNDER_CAPTION if have_one_caption(last, first) else MIN_UNEXPLAINED
    if unexplained < max(needed, MIN_UNEXPLAINED_SHARE * unlikeness(last, first, 0)):
        return False
    sides = [side for side in (before, after[: NEIGHBOURS + 1]) if len(side) > 1]
    motion = [max(_unexplained(*step) for step in pairwise(side)) for side in sides] or [0.0]
    if unexplained > CLEAR_UNEXPLAINED and share > CLEAR_REPLACED_SHARE and unexplained > 4 * min(motion):
        return True
    return unexplained > 1.5 * max(motion) + 0.07


def _is_blend_or_blank(before: Array, middle: Array, after: Array) -> bool:
    _, residual, _ = measure_mix(before, middle, after)
    return contrast(middle) < BLANK_CONTRAST or residual < MAX_BLEND_RESIDUAL


def _is_far_cut(before: list[Array], after: Array) -> bool:
    if tone_distance(before[-1], after) < MIN_FAR_TONE_DISTANCE:
        return False
    usual = _unexplained(before[-2], before[-1]) if len(before) > 1 else 0.0
    return _unexplained(before[-1], after) > max(MIN_FAR_UNEXPLAINED, usual + 0.1)


def _unexplained(before: Array, after: Array) -> float:
    return unlikeness(before, after, REACH)
