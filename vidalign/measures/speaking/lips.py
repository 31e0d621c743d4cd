"""How a face's lips move."""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shapes
from vidalign.measures.speaking.ticks import RATE, mean_squares, window_mean

UPPER_FACE = [*range(17, 37), 39, 42, 45]
NOSE_BASE, CORNERS, CHIN = [31, 32, 33, 34, 35], [48, 54], [7, 8, 9]
UPPER_LIP, UPPER_INNER, LOWER_INNER, LOWER_LIP = [50, 51, 52], [61, 62, 63], [65, 66, 67], [56, 57, 58]
DISTANCES = 7
LONGEST_STEP = 0.15  # seconds between two rows, past which syllables fall between them
SLOW_SECONDS, SYLLABLE_SECONDS, LEVEL_SECONDS = 0.6, 0.15, 1.5
STILL = 0.01  # of the upper face's radius: motion of about this size is the tracker's own noise


class Lips(NamedTuple):
    distances: Array  # (ticks, 7)
    known: Array  # (ticks,) whether the mouth is tracked and in view
    face_widths: Array  # (ticks,) in pixels

    def take(self, ticks: slice) -> "Lips":
        return Lips(*(series[ticks] for series in self))


class LipMotion(NamedTuple):
    changes: Array  # (ticks, 7) without the slow part, and of about unit size where the lips move at all
    sizes: Array  # (ticks, 10) logs of how much they move in each of five ways, just now and further around


def lip_distances(shapes: Shapes) -> Array:
    """(rows, 7) heights and widths of iBUG mouths, in the face's own axes and in radii of its upper part."""
    upper = shapes[:, UPPER_FACE]
    centre = upper.mean(axis=1)
    down = shapes[:, NOSE_BASE + CORNERS].mean(axis=1) - centre
    radius = np.abs(upper - centre[:, None]).mean(axis=1)
    level = shapes * (1j * np.exp(-1j * np.angle(down)) / (radius + 1e-6))[:, None]

    def drop(top: list[int], bottom: list[int]) -> Array:
        return (level[:, bottom].mean(axis=1) - level[:, top].mean(axis=1)).imag

    heights = [drop(UPPER_INNER, LOWER_INNER), drop(UPPER_LIP, LOWER_LIP), drop(NOSE_BASE, UPPER_LIP)]
    heights += [drop(NOSE_BASE, CORNERS), drop(NOSE_BASE, CHIN)]
    widths = [np.abs(level[:, 54] - level[:, 48]), np.abs(level[:, 64] - level[:, 60])]
    return np.column_stack(heights + widths).astype(np.float32)


def lips_at(ticks: Array, times: Array, distances: Array, face_widths: Array) -> Lips:
    """From two or more rows in which the mouth is in view."""
    seconds = ticks / RATE
    after = np.searchsorted(times, seconds).clip(1, len(times) - 1)
    inside = (seconds > times[0] - 0.5 / RATE) & (seconds < times[-1] + 0.5 / RATE)
    known = inside & (times[after] - times[after - 1] <= LONGEST_STEP)
    between = np.column_stack([np.interp(seconds, times, series) for series in distances.T])
    return Lips(between.astype(np.float32), known, face_widths[after])


def lip_motion(lips: Lips) -> LipMotion:
    distances, known = lips.distances, lips.known
    changes = (distances - window_mean(distances, known, SLOW_SECONDS)) * known[:, None]
    syllables = distances - window_mean(distances, known, SYLLABLE_SECONDS)
    jitter = np.diff(np.pad(changes, ((1, 1), (0, 0)), "edge"), 2, axis=0) / 2  # faster than lips move
    # The gap between the lips counts alone too, since shut lips can wobble with the rest of the points.
    parts = syllables[:, :1], syllables[:, 2:], jitter[:, :2], syllables[:, :2], changes[:, :2]
    powers = np.column_stack([mean_squares(part) for part in parts])
    near, around = (window_mean(powers, known, seconds) for seconds in (SYLLABLE_SECONDS, LEVEL_SECONDS))
    sizes = 0.5 * np.log(np.hstack([near, around]).clip(min=0) / STILL**2 + 0.01)
    return LipMotion(changes / np.sqrt(around[:, -1:].clip(min=0) + STILL**2), sizes)
