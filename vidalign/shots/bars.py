"""Takes bars off thumbnails. Their edges are the same in every shot, and would hide the cuts between them."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.kernels.compiled import lean_kernel
from vidalign.shots.thumbnails import NOISE, SIDE

MAX_BAR = 19  # cells; upright phone video in a cinema frame leaves 18 on each side
MAX_MARKS = SIDE // 5  # cells of a column that may differ from its bar, as a logo's do
MIN_EDGE_SHARE = 0.6  # of the cells that differ where the picture begins; a plain wall around a head has no such edge


def without_bars(pictures: Sequence[Array]) -> Sequence[Array]:
    """What lies between the bars that all of them have, mirrored outwards to the full size."""
    left, top = _bars(pictures[0])
    for cells in pictures[1:] if left or top else ():
        left, top = map(min, (left, top), _bars(cells))
    if not (left or top):  # A still may stand on both sides of an upright video.
        left, top = _bars(pictures[-1] - pictures[0])
        if top or not left:
            return pictures
    inner = np.s_[top : SIDE - top, left : SIDE - left]
    return [cv2.copyMakeBorder(cells[inner], top, top, left, left, cv2.BORDER_REFLECT) for cells in pictures]


@lean_kernel
def _bars(cells: Array) -> tuple[int, int]:
    """The cells to take off the left and the right, and those to take off the top and the bottom."""
    left, top = _plain_lines(cells, 1, 0), _plain_lines(cells, 0, 1)
    has_sides = 0 < left <= MAX_BAR and _marks(cells, left + 1, 1, 0) >= MIN_EDGE_SHARE * (SIDE - 2 * top)
    has_ends = 0 < top <= MAX_BAR and _marks(cells, top + 1, 0, 1) >= MIN_EDGE_SHARE * (SIDE - 2 * left)
    return has_sides * (left + 1), has_ends * (top + 1)  # The picture's first line is in part still bar.


@lean_kernel
def _plain_lines(cells: Array, across: int, down: int) -> int:
    depth = 0
    while depth <= MAX_BAR and _marks(cells, depth, across, down) <= MAX_MARKS:
        depth += 1
    return depth


@lean_kernel
def _marks(cells: Array, depth: int, across: int, down: int) -> int:
    """In the two lines that lie so far from opposite edges: the cells of another tone, in the one that has more."""
    tone, near, far = cells[across * (SIDE // 2), down * (SIDE // 2)], 0, 0
    for along in range(SIDE):
        row, column = across * along + down * depth, across * depth + down * along
        near += abs(cells[row, column] - tone) > NOISE
        far += abs(cells[SIDE - 1 - row, SIDE - 1 - column] - tone) > NOISE
    return near if near > far else far
