"""A blink is a quick, deep dip in the openness of every eye that is in view."""

import numpy as np

from vidalign.export.events.spans import Span, runs
from vidalign.geometry.arrays import Array

LONGEST = 0.5  # seconds, for which the eyes are over half way down
AROUND = 0.5  # seconds on each side, which show how open they are otherwise
# Lowered lids flutter, and so do the points on them. So a dip must be deep in itself, and against the track's noise.
MIN_DEPTH, MIN_SHARE, TIMES_THE_NOISE = 0.08, 0.38, 3.5


def find_blinks(times: Array, ends: Array, eyes: Array) -> list[Span]:
    """`eyes` are (rows, 2) openness, of which at most one is NaN in a row."""
    openness = np.nanmean(eyes, axis=1)
    firsts, stops = np.searchsorted(times, times - AROUND), np.searchsorted(times, times + AROUND, "right")
    highest = np.maximum.reduceat(np.append(openness, 0), np.column_stack([firsts, stops]).ravel())[::2]
    blinks: list[Span] = []
    is_lowest = (openness[1:-1] < openness[:-2]) & (openness[1:-1] <= openness[2:])
    for row in np.flatnonzero(is_lowest & (highest - openness >= MIN_DEPTH)[1:-1]) + 1:
        if blinks and times[row] < blinks[-1].end:
            continue
        near = slice(firsts[row], stops[row])
        if (shut := _shut_around(row - near.start, eyes[near], openness[near])) is not None:
            blink = Span(times[near][shut.start], ends[near][shut.stop - 1])
            if blink.end - blink.start <= LONGEST + 1e-6 and not (blinks and blink.start < blinks[-1].end):
                blinks.append(blink)
    return blinks


def _shut_around(row: int, eyes: Array, openness: Array) -> slice | None:
    """The rows of the dip whose bottom is this one, if it is a blink."""
    sides = openness[:row], openness[row + 1 :]
    if not all(map(len, sides)):
        return None
    level = min(np.quantile(side, 0.75) for side in sides)
    depth = level - openness[row]
    if depth < max(MIN_DEPTH, MIN_SHARE * level):
        return None
    shut = next(run for run in runs(openness < level - depth / 2) if run.start <= row < run.stop)
    if shut.start == 0 or shut.stop == len(openness):
        return None
    outside = np.ones(len(openness), bool)
    outside[max(0, shut.start - 1) : shut.stop + 1] = False
    steps = np.abs(np.diff(openness))[outside[1:] & outside[:-1]]
    is_wink = (np.fmax.reduce(eyes, axis=0) - np.fmin.reduce(eyes[shut], axis=0) < 0.4 * depth).any()
    return None if is_wink or (len(steps) and depth < TIMES_THE_NOISE * np.quantile(steps, 0.75)) else shut
