"""A linear map that follows a view's forests, and takes out those of their errors that show in the shape itself.

Trees see pixels and not the shape, so nothing stops a point from drifting along the jaw, away from its neighbours.
"""

from typing import NamedTuple

import numpy as np

from vidalign.align.forests import scale_rotation_of
from vidalign.geometry.arrays import Array, Shape
from vidalign.geometry.markup import Markup
from vidalign.kernels.compiled import lean_kernel
from vidalign.kernels.intrinsics import pointer, times


class Settling(NamedTuple):
    # (2 * points, 2 * points) float32: from how x0, y0, x1, ... lie off the mean shape's, to their updates.
    weights: Array = np.zeros((0, 0), np.float32)  # Without any, it moves nothing.

    def mirrored(self, markup: Markup) -> "Settling":
        """The map that does in a mirror what this one does."""
        if not self.weights.size:
            return self
        mirror = markup.mirrored(np.eye(len(self.weights), dtype=np.float32).view(np.complex64)).view(np.float32)
        return Settling(mirror @ self.weights @ mirror)


@lean_kernel
def settle(weights: Array, mean: Shape, shape: Shape, room: Array) -> None:
    """In place. `room` holds a float32 for each coordinate."""
    if not len(weights):
        return
    scale_rotation, centre, size = scale_rotation_of(mean, shape), 0j, len(weights)
    for point in range(len(shape)):
        centre += times(shape[point], 1 / len(shape) + 0j)
    for index in range(size):
        room[index] = 0
    for point in range(len(shape)):
        apart = times(shape[point] - centre - times(mean[point], scale_rotation), scale_rotation.conjugate())
        x, y = np.float32(apart.real), np.float32(apart.imag)
        for index in range(size):
            room[index] += x * weights[2 * point, index] + y * weights[2 * point + 1, index]
    square = scale_rotation.real * scale_rotation.real + scale_rotation.imag * scale_rotation.imag + 1e-18
    back, update = times(scale_rotation, 1 / square + 0j), pointer(room.ctypes.data, np.complex64)
    for point in range(len(shape)):
        shape[point] += times(update[point], back)
