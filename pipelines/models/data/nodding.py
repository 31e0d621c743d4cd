"""Tilts a head out of the picture's plane by a warp. Photo collections hold few bowed heads and views from above."""

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey, Shape, bounds, to_xy
from vidalign.training.data.augment import FACE_DEPTH, FACE_WIDTH, NOSE_DEPTH, NOSE_WIDTH

NODES = 17  # a side of the mesh on which depth is worked out


def depth_at(places: Array, shape: Shape) -> Array:
    """How far an iBUG face stands out at these places, in the shape's own units: a dome with a nose on it."""
    size = bounds(shape)[2:].max()
    dome = FACE_DEPTH * np.exp(-0.5 * (np.abs(places - shape[27:].mean()) / (FACE_WIDTH * size)) ** 2)
    nose = NOSE_DEPTH * np.exp(-0.5 * (np.abs(places - shape[30]) / (NOSE_WIDTH * size)) ** 2)
    return size * (dome + nose)


def nodded(image: Grey, shape: Shape, angle: float) -> tuple[Grey, Shape]:
    """The picture and its iBUG shape, with the head bowed by `angle` radians, or raised if that is negative."""
    down = (shape[8] - shape[27]) / abs(shape[8] - shape[27])

    def shift_at(places: Array) -> Array:
        below_centre = ((places - shape.mean()) / down).real
        return down * (np.sin(angle) * (depth_at(places, shape) - middle_depth) + (np.cos(angle) - 1) * below_centre)

    middle_depth = depth_at(shape, shape).mean()
    height, width = image.shape
    steps = (np.arange(2 * NODES) + 0.5) / (2 * NODES)
    nodes = (steps * width - 0.5) + 1j * (steps[:, None] * height - 0.5)
    source = nodes
    for _ in range(12):  # Finds the place that moves to each node.
        source = nodes - shift_at(source)
    rows, columns = np.indices(image.shape, np.float32)
    offsets = cv2.resize(to_xy(source - nodes), (width, height))
    warped = cv2.remap(
        image, columns + offsets[..., 0], rows + offsets[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return warped, (shape + shift_at(shape)).astype(np.complex64)
