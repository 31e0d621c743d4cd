"""Array types that every layer shares.

Inside vidalign a point is the complex number x + iy, so a similarity transform is one multiplication and one addition.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Grey = NDArray[np.uint8]  # (height, width)
Shape = NDArray[Any]  # (points,) complex64
Shapes = NDArray[Any]  # (shapes, points) complex64

PIXEL_STEPS = 16  # stored coordinates are rounded to 1 / this


def to_points(xy: Array) -> Array:
    """(..., 2) coordinates as (...) complex points."""
    return np.ascontiguousarray(xy, np.float32).view(np.complex64)[..., 0]


def to_xy(points: Array) -> Array:
    """(...) complex points as (..., 2) float32 coordinates."""
    return np.stack([points.real, points.imag], axis=-1).astype(np.float32, copy=False)


def similarity(source: Shapes, target: Shapes) -> tuple[Array, Array]:
    """The least-squares solution of `scale_rotation * source + shift == target`, each part (..., 1)."""
    source_centre = source.mean(axis=-1, keepdims=True)
    target_centre = target.mean(axis=-1, keepdims=True)
    centred = source - source_centre
    spread = (np.abs(centred) ** 2).sum(axis=-1, keepdims=True)
    scale_rotation = (centred.conj() * (target - target_centre)).sum(axis=-1, keepdims=True) / spread
    return scale_rotation, target_centre - scale_rotation * source_centre


def fitted(source: Shapes, target: Shapes) -> Shapes:
    """`source` moved, rotated and scaled onto `target`."""
    scale_rotation, shift = similarity(source, target)
    return (scale_rotation * source + shift).astype(np.complex64)


def bounds(shapes: Shapes) -> Array:
    """(..., 4) x, y, width and height of the box around each shape."""
    left, top = shapes.real.min(axis=-1), shapes.imag.min(axis=-1)
    return np.stack([left, top, shapes.real.max(axis=-1) - left, shapes.imag.max(axis=-1) - top], axis=-1)


def face_size(shapes: Shapes) -> Array:
    """The geometric mean of the sides of the box around each shape, which does not vanish in profile.

    For points that lie nearly in a line, it is half the longer side.
    """
    sides = bounds(shapes)[..., 2:]
    return np.maximum(np.sqrt(sides.prod(axis=-1)), sides.max(axis=-1) / 2)


def error_by_size(shapes: Shapes, truth: Shapes, points: slice = slice(None)) -> Array:
    """The mean distance of these points from the truth, in percent of the true face's size."""
    return 100 * np.abs(shapes - truth)[..., points].mean(axis=-1) / face_size(truth)


def overlaps(first: Array, second: Array) -> Array:
    """(n, m) intersection over union of two lists of x, y, width, height boxes."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(axis=-1)
    return shared / np.maximum(a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared, 1e-9)


def rotation_about(axis: int, angles: Array) -> Array:
    """(n, 3, 3) right-handed rotations, in radians, about x (right), y (down) or z (away from the camera)."""
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    matrices[:, a, a] = matrices[:, b, b] = np.cos(angles)
    matrices[:, b, a], matrices[:, a, b] = np.sin(angles), -np.sin(angles)
    return matrices


def rounded(values: Array, steps: int, dtype: type[np.floating] = np.float32) -> Array:
    """To multiples of 1 / steps."""
    return (np.round(values * steps) / steps).astype(dtype)


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))
