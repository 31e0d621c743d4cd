"""A pinhole camera whose axis runs through the picture's middle. Its axes are x right, y down and z away."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array


class Camera(NamedTuple):
    middle: tuple[float, float]
    focal_lengths: tuple[float, float]  # in pixels across and down, which differ where pixels are not square

    @staticmethod
    def of(video: Mapping[str, Any], focal_length: float | None = None) -> "Camera":
        """`video` is a row of `videos`. The focal length is in heights of its pixels.

        The default is OpenFace's guess, a webcam's: 500 for 640 x 480, at which the diagonal spans 77 degrees.
        """
        width, height, aspect = video["width"] or 1, video["height"] or 1, video["pixel_aspect"] or 1.0
        if focal_length is None:
            focal_length = 250 * (width * aspect / 640 + height / 480)
        else:
            check_focal_length(focal_length)
        return Camera(((width - 1) / 2, (height - 1) / 2), (focal_length / aspect, focal_length))

    def rays(self, points: Array) -> Array:
        """(..., 3) towards (..., 2) points of the picture, with a z of 1."""
        return np.concatenate([(points - self.middle) / self.focal_lengths, np.ones((*points.shape[:-1], 1))], axis=-1)


def check_focal_length(pixels: float) -> None:
    """A lens's millimetres are too few to be pixels."""
    if not 100 <= pixels < math.inf:
        raise UsageError(f"the focal length is in pixels, and at least 100, not the lens's millimetres; got {pixels:g}")


def turned_towards(rays: Array) -> Array:
    """(n, 3, 3) the shortest rotations that take the camera's axis to each of (n, 3) rays."""
    x, y, z = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).T
    shared = -x * y / (1 + z)
    rows = [[1 - x * x / (1 + z), shared, x], [shared, 1 - y * y / (1 + z), y], [-x, -y, z]]
    return np.array(rows).transpose(2, 0, 1)
