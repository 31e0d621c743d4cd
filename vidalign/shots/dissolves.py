"""Finds dissolves and fades. They are known only once they are over, so shots are split afterwards."""

import math
from bisect import bisect_left
from operator import attrgetter
from typing import NamedTuple

import cv2

from vidalign.geometry.arrays import Array
from vidalign.shots.bars import without_bars
from vidalign.shots.cuts import MIN_REPLACED_SHARE
from vidalign.shots.thumbnails import (
    BLANK_CONTRAST,
    FAINT_CONTRAST,
    REACH,
    contrast,
    measure_mix,
    replaced_share,
    unlikeness,
)
from vidalign.shots.timing import passes_tick

SPANS = (0.125, 0.25, 0.5, 1.0, 2.0)  # seconds between the two ends that are compared
TRIES = 4  # times that each span is tried within its own length
MIN_STEP = 1 / 64  # seconds between kept thumbnails, which bounds the memory at any frame rate
EXACT_RESIDUAL = 0.06  # under which both shots hold still
QUIET_SECONDS = 0.3  # without a span that passes, after which a dissolve is over
MAX_LAG = 1.6  # seconds after its middle by which it is reported: within the reach of looking back
FADE_IN_SECONDS = 1.0  # after a blank picture, at which the new one is compared with the old


class Thumbnail(NamedTuple):
    position: int
    time: float
    cells: Array


class Dissolve(NamedTuple):
    """Positions of frames. The new shot begins at `middle`."""

    start: int
    middle: int
    end: int


class MixLimits(NamedTuple):
    """From which a span of pictures counts as a dissolve."""

    # What is left of the middle beside a mix of the ends. Motion within the two shots adds to it.
    max_residual: float
    # The share of the change at which the middle lies between the ends. In a wipe it is at one end or the other.
    min_between: float
    # 1 where the middle's edges are as faint as a mix makes them; 0 where they stay as strong, as in motion.
    min_detail_lost: float
    # The `unlikeness` of the ends, with motion allowed for; and the same where the mix is exact.
    min_change: float
    min_change_if_exact: float


FRAME_LIMITS = MixLimits(
    max_residual=0.3, min_between=0.6, min_detail_lost=0.7, min_change=0.3, min_change_if_exact=0.2
)


class _Found(NamedTuple):
    dissolve: Dissolve
    strength: float
    middle_time: float


class DissolveFinder:
    """For the frames between two cuts."""

    def __init__(self) -> None:
        self._recent: list[Thumbnail] = []
        self._best: _Found | None = None
        self._passed_at = 0.0
        self._blank_at = -math.inf
        self._fade = _FadeFinder()

    def push(self, now: Thumbnail) -> Dissolve | None:
        """A dissolve that is now over, if any."""
        before = self._recent[-1].time if self._recent else now.time - 1
        if not passes_tick(before, now.time, MIN_STEP):
            return None
        self._recent.append(now)
        del self._recent[: self._index_at(now.time - SPANS[-1] - 0.1)]
        if contrast(now.cells) < BLANK_CONTRAST:
            self._blank_at = now.time
        if fade := self._fade.push(self._recent, is_blank=self._blank_at == now.time):
            self._best, self._recent = None, [now]
            return fade
        for span in SPANS:
            if passes_tick(before, now.time, span / TRIES):
                start = max(now.time - span - 1e-3, self._blank_at + 1e-3)
                self._try(self._recent[self._index_at(start) :])
        if self._best and (now.time - self._passed_at > QUIET_SECONDS or now.time - self._best.middle_time > MAX_LAG):
            return self._take_best()
        return None

    def finish(self) -> Dissolve | None:
        """The dissolve that is under way, if any."""
        fade = self._fade.finish(self._recent[-1]) if self._recent else None
        return fade or self._take_best()

    def _take_best(self) -> Dissolve | None:
        if self._best is None:
            return None
        dissolve, self._best = self._best.dissolve, None
        self._fade = _FadeFinder()
        self._recent = [thumbnail for thumbnail in self._recent if thumbnail.position >= dissolve.end]
        return dissolve

    def _try(self, span: list[Thumbnail]) -> None:
        strength = dissolve_strength(span, FRAME_LIMITS) if len(span) >= 3 else 0.0
        if not strength:
            return
        self._passed_at = span[-1].time
        if self._best is None or strength > self._best.strength:
            middle = middle_of(span)
            self._best = _Found(Dissolve(span[0].position, middle.position, span[-1].position), strength, middle.time)

    def _index_at(self, time: float) -> int:
        return bisect_left(self._recent, time, key=attrgetter("time"))


def dissolve_strength(span: list[Thumbnail], limits: MixLimits) -> float:
    """Positive if the ends are different pictures, and the middle is a mix of them; else 0. Cheap tests come first."""
    first, middle, last = span[0].cells, span[len(span) // 2].cells, span[-1].cells
    weight, residual, between = measure_mix(first, middle, last)
    evenness = 4 * weight * (1 - weight)
    if evenness < 0.75 or residual > limits.max_residual * evenness or between < limits.min_between:
        return 0.0
    first, middle, last = without_bars([first, middle, last])
    fainter, clearer = sorted(map(contrast, (first, last)))
    if fainter < BLANK_CONTRAST or unlikeness(first, last, 0) < limits.min_change_if_exact:
        return 0.0
    detail_lost = (1 - weight) * _detail(first) + weight * _detail(last) - _detail(middle)
    if detail_lost < limits.min_detail_lost * weight * (1 - weight) * _detail(last - first):
        return 0.0
    change = unlikeness(first, last, REACH)
    # A change of light is an exact mix too, and the noise of its dark end passes for a small change.
    is_exact = residual < EXACT_RESIDUAL * evenness and fainter > clearer / 2
    needed = limits.min_change_if_exact if is_exact else limits.min_change
    if change < needed or replaced_share(first, last) < MIN_REPLACED_SHARE:
        return 0.0
    return change * (1 - residual)


def middle_of(span: list[Thumbnail]) -> Thumbnail:
    """The picture from which there is more of the span's last than of its first. Counting withstands a stray one."""
    weights = [measure_mix(span[0].cells, one.cells, span[-1].cells)[0] for one in span]
    return span[sum(weight <= 0.5 for weight in weights)]


def _detail(cells: Array) -> float:
    return cv2.norm(cells[1:], cells[:-1], cv2.NORM_L2SQR) + cv2.norm(cells[:, 1:], cells[:, :-1], cv2.NORM_L2SQR)


class _FadeFinder:
    """A picture that fades to a blank one, from which a different picture comes."""

    def __init__(self) -> None:
        self._before: list[Array] = []  # a few pictures from before the blank
        self._returned: Thumbnail | None = None  # the first one after it

    def push(self, recent: list[Thumbnail], is_blank: bool) -> Dissolve | None:
        now = recent[-1]
        if is_blank:
            self._returned = None
            if not self._before and len(recent) > 1 and contrast(recent[-2].cells) >= BLANK_CONTRAST:
                some = recent[:: 1 + len(recent) // 8]
                self._before = [one.cells for one in some if contrast(one.cells) > FAINT_CONTRAST]
        elif self._before:
            self._returned = self._returned or now
            if now.time - self._returned.time > FADE_IN_SECONDS:
                return self.finish(now)
        return None

    def finish(self, now: Thumbnail) -> Dissolve | None:
        before, self._before = self._before, []
        returned, self._returned = self._returned, None
        if returned is None or not before:
            return None
        if min(unlikeness(*without_bars([cells, now.cells]), REACH) for cells in before) < FRAME_LIMITS.min_change:
            return None
        return Dissolve(returned.position, returned.position, returned.position)
