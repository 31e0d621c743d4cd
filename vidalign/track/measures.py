"""Head pose and openness, from iBUG shapes in square pixels."""

import numpy as np

from vidalign.arrays import Array, Shapes
from vidalign.markup import IBUG

# Upper points, lower points and the two corners. The person's left eye is on the picture's right.
OPENINGS = (([43, 44], [47, 46], 42, 45), ([37, 38], [41, 40], 36, 39), ([61, 62, 63], [67, 66, 65], 48, 54))


def pose_features(shapes: Shapes) -> tuple[Array, Array]:
    """Shapes with their place, size and tilt taken out, as (n, 137) features; and that tilt in degrees."""
    across = (shapes[:, list(IBUG.mirror)] - shapes)[:, [0, 1, 2, 17, 19, 36, 39, 48]].mean(axis=1)
    down = shapes[:, [7, 8, 9]].mean(axis=1) - shapes[:, [21, 22, 27]].mean(axis=1)
    scale_rotation = across - 1j * down
    level = (shapes - shapes.mean(axis=1, keepdims=True)) * (2 / scale_rotation[:, None])
    return np.column_stack([level.real, level.imag, np.ones(len(shapes))]), np.degrees(np.angle(scale_rotation))


def openness(shapes: Shapes) -> Array:
    """(n, 3) the gap over the width, for the left eye, the right eye and the mouth."""
    columns = []
    for upper, lower, left, right in OPENINGS:
        gap, width = (shapes[:, lower] - shapes[:, upper]).mean(axis=1), shapes[:, right] - shapes[:, left]
        columns.append(np.maximum(0, (gap * width.conj()).imag) / (np.abs(width) ** 2 + 1e-6))
    return np.column_stack(columns)


def measure(shapes: Shapes, head_pose: Array) -> Array:
    """(n, 6) in the order of `markup.MEASURES`."""
    features, tilt = pose_features(shapes)
    angles = features @ head_pose
    angles[:, 2] = (angles[:, 2] + tilt + 180) % 360 - 180
    return np.hstack([angles, openness(shapes)]).astype(np.float32)
