"""Lays a head's picture exactly onto the blend of two others, and says what then still differs."""

import math

import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.kernels.compiled import lean_kernel
from vidalign.kernels.intrinsics import least, most, times
from vidalign.track.likeness import HEAD

FIRST, STOP = 8, HEAD - 8  # the rows and columns that the face fills
WINDOW = 8  # pixels a side, around a watched point


def room_for_registering() -> Array:
    return np.zeros((4, HEAD, HEAD), np.float32)


@lean_kernel
def register(
    head: Grey, before: Grey, after: Grey, share: float, watched: Array, room: Array
) -> tuple[complex, complex, float]:
    """One step of Lucas and Kanade's method. `share` is that of `after` in the blend.

    Gives the change of scale and rotation, and the shift in pixels, by which `head` should have been cut; and the
    largest mean difference that those leave around any of the `watched` points, over the face's deviation.
    """
    blend, across, down, error = room[0], room[1], room[2], room[3]
    weight, middle, half = np.float32(share), np.float32((HEAD - 1) / 2), np.float32(0.5)
    for row in range(HEAD):
        for column in range(HEAD):
            first = np.float32(before[row, column])
            blend[row, column] = first + weight * (np.float32(after[row, column]) - first)
            error[row, column] = blend[row, column] - np.float32(head[row, column])
    xx = xy = yy = x_error = y_error = zooms = zoom_error = rolls = roll_error = np.float32(0)
    total = squares = darker = np.float32(0)
    for row in range(FIRST, STOP):
        y = np.float32(row) - middle
        for column in range(FIRST, STOP):
            x = np.float32(np.int32(column)) - middle
            across[row, column] = dx = half * (blend[row, column + 1] - blend[row, column - 1])
            down[row, column] = dy = half * (blend[row + 1, column] - blend[row - 1, column])
            here, zoom, roll = error[row, column], dx * x + dy * y, dy * x - dx * y
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            x_error, y_error = x_error + dx * here, y_error + dy * here
            zooms, zoom_error = zooms + zoom * zoom, zoom_error + zoom * here
            rolls, roll_error = rolls + roll * roll, roll_error + roll * here
            total, squares = total + blend[row, column], squares + blend[row, column] * blend[row, column]
            darker += here
    count, determinant = (STOP - FIRST) ** 2, xx * yy - xy * xy + 1
    shift = complex((yy * x_error - xy * y_error) / determinant, (xx * y_error - xy * x_error) / determinant)
    turn = complex(zoom_error / (zooms + 1), roll_error / (rolls + 1))
    worst = 0.0
    for point in watched:
        top = least(most(int(point.imag + HEAD / 2) - WINDOW // 2, FIRST), STOP - WINDOW)
        left = least(most(int(point.real + HEAD / 2) - WINDOW // 2, FIRST), STOP - WINDOW)
        move, left_over = shift + times(turn, point), 0.0
        for row in range(top, top + WINDOW):
            for column in range(left, left + WINDOW):
                explained = across[row, column] * move.real + down[row, column] * move.imag + darker / count
                left_over += abs(error[row, column] - explained)
        worst = most(worst, left_over / WINDOW**2)
    return turn, shift, worst / math.sqrt(squares / count - (total / count) ** 2 + 1)
