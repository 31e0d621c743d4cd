"""Histograms of oriented gradients at the landmarks, read from an integral image so that each costs little."""

import numpy as np

from vidalign.align.tile import contrast_gain
from vidalign.geometry.arrays import Array, Shapes
from vidalign.kernels.compiled import kernel

BINS = 8
CELLS = 3  # a side
LENGTH = CELLS * CELLS * BINS  # of one landmark's descriptor
POOL = 2  # pixels a side that the integral image treats as one; cells are larger, and it is a quarter of the work
FLOOR = 2.0  # gradient a pixel that is added to a descriptor's total, so that flat skin stays faint


@kernel
def integrate(tiles: Array) -> Array:
    """(tiles, n, n * 8) running sums of the gradient, split between its two nearest directions; n = side / 2 + 1."""
    count, side = len(tiles), tiles.shape[1]
    sums = np.empty((count, side // POOL + 1, (side // POOL + 1) * BINS), np.float32)
    line = np.empty(sums.shape[2], np.float32)
    amounts, places = np.empty((2, side - 2), np.float32), np.empty((2, side - 2), np.uint32)
    for index in range(count):
        tile, gain = tiles[index], np.float32(contrast_gain(tiles[index]))
        sums[index, 0] = 0
        for band in range(side // POOL):
            line[:] = 0
            for row in range(max(1, POOL * band), min(side - 1, POOL * band + POOL)):
                _gradients(tile, row, gain, amounts, places)
                for column in range(side - 2):
                    line[places[0, column]] += amounts[0, column]
                    line[places[1, column]] += amounts[1, column]
            for at in range(len(line) - BINS):
                line[np.uint64(at + BINS)] += line[at]
            above, here = sums[index, band], sums[index, band + 1]
            for at in range(len(line)):
                here[at] = above[at] + line[at]
    return sums


@kernel
def _gradients(tile: Array, row: int, gain: np.float32, amounts: Array, places: Array) -> None:
    """Each pixel's gradient as an amount along an axis and one along a diagonal, and where in the line they belong."""
    left, right, above, below = tile[row], tile[row, 2:], tile[row - 1, 1:], tile[row + 1, 1:]
    for column in range(amounts.shape[1]):
        dx = np.float32(right[column]) - np.float32(left[column])
        dy = np.float32(below[column]) - np.float32(above[column])
        wide, high, at = abs(dx), abs(dy), ((column + 1 + POOL) >> 1) * BINS
        amounts[0, column], amounts[1, column] = gain * abs(wide - high), gain * np.float32(1.4142135) * min(wide, high)
        places[0, column] = at + (0 + (dx < 0) if wide > high else 2 + (dy < 0))
        places[1, column] = at + 4 + 2 * (dx < 0) + (dy < 0)


@kernel
def describe(integrals: Array, shapes: Shapes, cell: float) -> Array:
    """(faces, points * 72) descriptors: 3 x 3 cells of `cell` tile pixels around each landmark, placed sub-pixel."""
    side = integrals.shape[1] - 1
    out = np.empty((len(shapes), shapes.shape[1] * LENGTH), np.float32)
    corners = np.empty((CELLS + 1, (CELLS + 1) * BINS), np.float32)
    for face in range(len(shapes)):
        sums = integrals[face]
        for point in range(shapes.shape[1]):
            for j in range(CELLS + 1):
                row, down = _place(shapes[face, point].imag + (j - CELLS / 2) * cell, side)
                for i in range(CELLS + 1):
                    column, along = _place(shapes[face, point].real + (i - CELLS / 2) * cell, side)
                    for direction in range(BINS):
                        left, right = np.uint64(column * BINS + direction), np.uint64((column + 1) * BINS + direction)
                        top = sums[row, left] + along * (sums[row, right] - sums[row, left])
                        under = sums[row + 1, left] + along * (sums[row + 1, right] - sums[row + 1, left])
                        corners[j, i * BINS + direction] = top + down * (under - top)
            descriptor = out[face, point * LENGTH : (point + 1) * LENGTH]
            total = np.float32(FLOOR * (CELLS * cell) ** 2)
            for j in range(CELLS):
                for at in range(CELLS * BINS):
                    amount = corners[j + 1, at + BINS] - corners[j + 1, at] - corners[j, at + BINS] + corners[j, at]
                    descriptor[j * CELLS * BINS + at] = abs(amount)
                    total += abs(amount)
            for at in range(LENGTH):
                descriptor[at] = np.sqrt(descriptor[at] / total)
    return out


@kernel
def _place(coordinate: float, side: int) -> tuple[int, np.float32]:
    at = coordinate / POOL + side / 2
    at = min(at, side - 1e-3) if at > 0 else 0.0
    return int(at), np.float32(at - int(at))
