"""From a detection to a rough shape in the model's own markup, by a trained linear map."""

import numpy as np

from vidalign.detect.detections import Detections
from vidalign.geometry.arrays import Array, Shapes

FEATURES = 12
# From the five points, the line between the eyes plus the one from the eyes to the mouth, turned by a quarter.
ACROSS = np.array([-1 + 0.5j, 1 + 0.5j, 0, -0.5j, -0.5j], np.complex64)


def normalised(found: Detections) -> tuple[Array, Array, Array]:
    """Each detection's scale_rotation and shift, and its (faces, 12) features with those taken out."""
    across = found.points @ ACROSS
    scale_rotation, shift = (found.sizes * np.exp(1j * np.angle(across)))[:, None], found.centres[:, None]
    points = (found.points - shift) / scale_rotation
    features = np.ones((len(points), FEATURES))
    features[:, :5], features[:, 5:10] = points.real, points.imag
    features[:, 10] = np.log(found.boxes[:, 2] / found.boxes[:, 3])
    return scale_rotation, shift, features


def rough_shapes(found: Detections, entry: Array) -> Shapes:
    """`entry` is the (12, points) complex map."""
    scale_rotation, shift, features = normalised(found)
    return (features @ entry * scale_rotation + shift).astype(np.complex64)
