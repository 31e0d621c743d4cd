"""Tiny pictures of frames, and measures of how they differ: for cuts, dissolves, and whether anything has moved."""

import math

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame
from vidalign.kernels.compiled import lean_kernel, luma_kernel
from vidalign.kernels.intrinsics import block_sums, least, most

SIDE = 48  # cells, in the stored orientation
BLOCK = 8
REACH = 4  # cells that a block may have moved
NOISE = 2.0  # grey levels; a block flatter than this says little
BLANK_CONTRAST, FAINT_CONTRAST = 3.0, 12.0  # grey levels: under these a picture shows nothing, and next to nothing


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


@lean_kernel
def unlikeness(before: Array, after: Array, reach: int) -> float:
    """From 0 to 1, how much of one picture is not in the other, whatever the light, if blocks may move by `reach`.

    Blocks that are the same in both count against it: something passing close to the lens leaves some, and a cut none.
    """
    lost = total = same = 0.0
    floor = BLOCK * BLOCK * NOISE**2
    for top in range(0, SIDE, BLOCK):
        for left in range(0, SIDE, BLOCK):
            block, best, weight = np.int64(after.ctypes.data) + 4 * (top * SIDE + left), 0.0, 0.0
            for y in range(most(0, top - reach), least(SIDE - BLOCK, top + reach) + 1):
                for x in range(most(0, left - reach), least(SIDE - BLOCK, left + reach) + 1):
                    other = np.int64(before.ctypes.data) + 4 * (y * SIDE + x)
                    a, b, aa, bb, ab = block_sums(block, other, 4 * SIDE)
                    aa, bb, ab = aa - a * a / BLOCK**2, bb - b * b / BLOCK**2, ab - a * b / BLOCK**2
                    best = most(ab / math.sqrt(most(aa, 1.0) * most(bb, 1.0)), best)
                    if y == top and x == left:
                        weight = float(aa + bb) / (float(aa + bb) + 8 * floor)
            lost += weight * (1 - least(best, 1.0))
            total += weight
            same += weight * (best > 0.99)
    return lost / (total + 1) * (1 - same / (total + 1))


def changed_cells(before: Array, after: Array) -> Array:
    return np.abs(after - before) > 5 * NOISE


def replaced_share(before: Array, after: Array) -> float:
    """The share of the picture that changed at all. Captions and logos count against it; plain bars do not count."""
    changed, edges = _changes_and_edges(before, after)
    kept = ~changed & (edges > 3 * NOISE)
    return float(changed.sum() / (changed.sum() + kept.sum() + SIDE))


def have_one_caption(before: Array, after: Array) -> bool:
    """Whether many sharp edges are just the same in both, as those of a caption are, and those in motion are not."""
    changed, edges = _changes_and_edges(before, after)
    sharp = edges > 12 * NOISE
    return bool((sharp & ~changed).sum() > max(SIDE, 0.25 * sharp.sum()))


def _changes_and_edges(before: Array, after: Array) -> tuple[Array, Array]:
    """Which cells differ by more than compression makes them, and the strength of the edges that both pictures have."""
    around = np.ones((3, 3), np.uint8)
    edges = np.minimum(*(cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, around) for cells in (before, after)))
    return np.abs(after - before) > NOISE + 0.04 * edges, edges


def contrast(cells: Array) -> float:
    """The deviation, in grey levels."""
    return float(cv2.meanStdDev(cells)[1].item())


@lean_kernel
def measure_mix(first: Array, middle: Array, last: Array) -> tuple[float, float, float]:
    """How well `middle` is a mix of the other two. Gives three numbers:

    - the weight of `last` in the best mix;
    - the residual: the variance that this mix leaves, over that of the change from `first` to `last`;
    - the share of that change at which `middle` lies well between the two.
    """
    wholes = parts = whole_squares = part_squares = products = change = between = np.float32(0)
    for row in range(SIDE):
        for column in range(SIDE):
            whole, part = last[row, column] - first[row, column], middle[row, column] - first[row, column]
            wholes += whole
            parts += part
            whole_squares += whole * whole
            part_squares += part * part
            products += whole * part
            change += abs(whole)
            if abs(part - np.float32(0.5) * whole) < np.float32(0.35) * abs(whole):
                between += abs(whole)
    variance = most(float(whole_squares - wholes * wholes / SIDE**2), 0.0) + 1
    weight = float(products - wholes * parts / SIDE**2) / variance
    residual = float(part_squares - parts * parts / SIDE**2) / variance - weight**2
    return weight, residual, float(between / (change + 1))


def tone_distance(before: Array, after: Array) -> float:
    """How far apart two histograms are, over the pictures' contrast. No motion changes it much."""
    distance = np.abs(np.sort(before, axis=None) - np.sort(after, axis=None)).mean()
    return float(distance / ((contrast(before) + contrast(after)) / 2 + 2 * NOISE))
