"""Nods and head shakes: quick swings of the head about one axis, to and fro."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vidalign.export.events.spans import Span
from vidalign.geometry.arrays import Array

MIN_SWING, MIN_SPEED = 2.0, 20.0  # degrees, and degrees a second. Smoothing halves the quickest swings.
TIMES_THE_NOISE, NOISE_ROWS = 2.5, 8  # A swing is larger than the kinks in so many rows on each side.
SHORTEST, LONGEST = 0.065, 0.55  # seconds for the middle 70 % of a swing; a quicker one is a slip of the points
LONGEST_REST = 0.35  # seconds between two of those
MAX_CROSSWISE = 0.7  # of a swing, by which the head may turn about the other axis
MAX_RATIO = 3.0  # between a swing and the next


class Gesture(NamedTuple):
    least_swings: int
    least_degrees: float  # of its swings together


NOD = Gesture(2, 9.0)  # down and up
SHAKE = Gesture(3, 13.0)  # Two swings are only a look aside.


class _Swing(NamedTuple):
    span: Span
    degrees: float


def find_gestures(times: Array, angle: Array, other_angle: Array, gesture: Gesture) -> list[Span]:
    found: list[list[_Swing]] = [[]]
    kinks = np.abs(np.diff(angle, 2))
    for first, last in pairwise(_turning_points(angle.tolist())):
        rows = slice(first, last + 1)
        swing = _swing(times[rows], angle[rows], other_angle[rows])
        if swing and swing.degrees < TIMES_THE_NOISE * np.median(kinks[max(0, first - NOISE_ROWS) : last + NOISE_ROWS]):
            swing = None
        if swing is None or (found[-1] and not _follows(swing, found[-1][-1])):
            found.append([])
        if swing is not None:
            found[-1].append(swing)
    return [
        Span(swings[0].span.start, swings[-1].span.end)
        for swings in found
        if len(swings) >= gesture.least_swings and sum(swing.degrees for swing in swings) >= gesture.least_degrees
    ]


def _turning_points(angles: list[float]) -> list[int]:
    """The rows of the highs and lows by turns, each at least a swing from the one before."""
    points: list[int] = []
    high = low = direction = 0
    for row, angle in enumerate(angles):
        high, low = row if angle > angles[high] else high, row if angle < angles[low] else low
        if direction >= 0 and angle <= angles[high] - MIN_SWING:
            points.append(high)
            direction, low = -1, row
        elif direction <= 0 and angle >= angles[low] + MIN_SWING:
            points.append(low)
            direction, high = 1, row
    return [*points, high if direction > 0 else low]


def _swing(times: Array, angle: Array, other_angle: Array) -> _Swing | None:
    """From one turning point to the next, without the rests at either end. None if it is no part of a gesture."""
    degrees = abs(angle[-1] - angle[0])
    progress = (angle - angle[0]) / (angle[-1] - angle[0])
    middle = int(np.argmax(progress >= 0.5))
    first, last = np.flatnonzero(progress[:middle] <= 0.15)[-1], middle + np.argmax(progress[middle:] >= 0.85)
    start = np.interp(0.15, progress[first : first + 2], times[first : first + 2])
    end = np.interp(0.85, progress[last - 1 : last + 1], times[last - 1 : last + 1])
    is_along = np.ptp(other_angle[first : last + 1]) <= MAX_CROSSWISE * degrees
    is_brisk = SHORTEST <= end - start <= min(LONGEST, degrees / MIN_SPEED)
    return _Swing(Span(start, end), degrees) if is_along and is_brisk else None


def _follows(swing: _Swing, before: _Swing) -> bool:
    is_alike = 1 / MAX_RATIO <= swing.degrees / before.degrees <= MAX_RATIO
    return is_alike and swing.span.start - before.span.end <= LONGEST_REST
