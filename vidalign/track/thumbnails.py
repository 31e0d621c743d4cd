"""Tiny pictures of frames, which tell cuts and whether anything has moved."""

import numpy as np

from vidalign.arrays import Array, Grey
from vidalign.compiled import kernel, luma_kernel
from vidalign.frame import Frame

SIDE = 48  # cells, in the stored orientation
BLOCK = 8
REACH = 4  # cells that a block may have moved
NOISE = 2.0  # grey levels; a block flatter than this says little


def thumbnail(frame: Frame) -> Array:
    cells = np.empty((SIDE, SIDE), np.float32)
    _sample(frame.luma, cells)
    return cells


@luma_kernel
def _sample(luma: Grey, cells: Array) -> None:
    """Six samples a cell, on two rows: few enough rows that a large frame is barely touched."""
    rows, step = luma.shape[0], (luma.shape[1] << 16) // (6 * SIDE)
    for row in range(SIDE):
        upper, lower = luma[(4 * row + 1) * rows // (4 * SIDE)], luma[(4 * row + 3) * rows // (4 * SIDE)]
        x = step // 2
        for column in range(SIDE):
            total = np.int64(0)
            for _ in range(3):
                total += np.int64(upper[np.uint64(x >> 16)]) + np.int64(lower[np.uint64((x + step) >> 16)])
                x += 2 * step
            cells[row, column] = np.float32(total) * np.float32(1 / 6)


@kernel
def unlikeness(before: Array, after: Array, reach: int) -> float:
    """From 0 to 1, how much of one picture is not in the other, whatever the light, if blocks may move by `reach`.

    Blocks that are the same in both count against it: something passing close to the lens leaves some, and a cut none.
    """
    lost = total = same = 0.0
    floor = BLOCK * BLOCK * NOISE**2
    for top in range(0, SIDE, BLOCK):
        for left in range(0, SIDE, BLOCK):
            best, weight = 0.0, 0.0
            for y in range(max(0, top - reach), min(SIDE - BLOCK, top + reach) + 1):
                for x in range(max(0, left - reach), min(SIDE - BLOCK, left + reach) + 1):
                    a = b = aa = bb = ab = np.float32(0)
                    for row in range(BLOCK):
                        for column in range(BLOCK):
                            p = after[np.uint64(top + row), np.uint64(left + column)]
                            q = before[np.uint64(y + row), np.uint64(x + column)]
                            a, b, aa, bb, ab = a + p, b + q, aa + p * p, bb + q * q, ab + p * q
                    aa, bb, ab = aa - a * a / BLOCK**2, bb - b * b / BLOCK**2, ab - a * b / BLOCK**2
                    best = max(best, ab / np.sqrt(max(float(aa), 1.0) * max(float(bb), 1.0)))
                    if y == top and x == left:
                        weight = float(aa + bb) / (float(aa + bb) + 8 * floor)
            lost += weight * (1 - min(best, 1.0))
            total += weight
            same += weight * (best > 0.99)
    return lost / (total + 1) * (1 - same / (total + 1))


def changed_cells(before: Array, after: Array) -> Array:
    return np.abs(after - before) > 5 * NOISE
