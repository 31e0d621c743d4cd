"""From a detection to a rough shape in the model's own markup, by a trained linear map."""

import numpy as np

from vidalign.arrays import Array, Shapes
from vidalign.detect.detections import Detections

FEATURES = 12


def normalised(found: Detections) -> tuple[Array, Array, Array]:
    """Each detection's scale_rotation and shift, and its (faces, 12) features with those taken out."""
    eyes, mouth = found.points[:, :2], found.points[:, 3:]
    across = eyes[:, 1] - eyes[:, 0] - 1j * (mouth.mean(axis=1) - eyes.mean(axis=1))
    scale_rotation, shift = (found.sizes * np.exp(1j * np.angle(across)))[:, None], found.centres[:, None]
    points = (found.points - shift) / scale_rotation
    aspect = np.log(found.boxes[:, 2] / found.boxes[:, 3])
    return scale_rotation, shift, np.column_stack([points.real, points.imag, aspect, np.ones(len(aspect))])


def rough_shapes(found: Detections, entry: Array) -> Shapes:
    """`entry` is the (12, points) complex map."""
    scale_rotation, shift, features = normalised(found)
    return (features @ entry * scale_rotation + shift).astype(np.complex64)
