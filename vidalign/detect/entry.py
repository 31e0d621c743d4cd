"""From a detection to a rough shape in the model's own markup, by a trained linear map."""

import cmath
import math

import numpy as np

from vidalign.detect.detections import Detections, Sighting
from vidalign.geometry.arrays import Array, Shape, Shapes

FEATURES = 12


def _normalised(box: Array, five: Array) -> tuple[complex, complex, list[float]]:
    """In Python's own numbers, which for one face are far quicker than arrays."""
    (x, y, width, height), points = box.tolist(), five.tolist()
    left_eye, right_eye, _, left_corner, right_corner = points
    # The line between the eyes, plus the one from the eyes to the mouth, turned by a quarter.
    across = right_eye - left_eye + 0.5j * (left_eye + right_eye - left_corner - right_corner)
    scale_rotation = cmath.rect(math.sqrt(width * height), cmath.phase(across))
    shift = complex(x + width / 2, y + height / 2)
    points = [(point - shift) / scale_rotation for point in points]
    features = [point.real for point in points] + [point.imag for point in points] + [math.log(width / height), 1.0]
    return scale_rotation, shift, features


def normalised(found: Detections) -> tuple[Array, Array, Array]:
    """Each detection's scale_rotation and shift, and its (faces, 12) features with those taken out."""
    faces = list(map(_normalised, found.boxes, found.points))
    poses = np.array([face[:2] for face in faces], complex).reshape(-1, 2)
    return poses[:, :1], poses[:, 1:], np.array([face[2] for face in faces]).reshape(-1, FEATURES)


def rough_shapes(found: Detections, entry: Array) -> Shapes:
    """`entry` is the (12, points) complex map."""
    scale_rotation, shift, features = normalised(found)
    return (features @ entry * scale_rotation + shift).astype(np.complex64)


def rough_shape(seen: Sighting, entry: Array) -> Shape:
    """The same for one face, at its place in the frame."""
    scale_rotation, _, features = _normalised(seen.found.boxes[seen.row], seen.found.points[seen.row])
    centre, size, roll = seen.place
    turn = complex(scale_rotation / abs(scale_rotation) * size * roll)
    return np.array(features, np.complex64) @ entry * turn + complex(centre)
