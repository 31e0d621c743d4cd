"""Head pose, by a linear map from an iBUG shape."""

from typing import TYPE_CHECKING

import numpy as np

from vidalign.geometry.arrays import Array, Shapes, rotation_about
from vidalign.geometry.markup import IBUG
from vidalign.measures.declaration import Column, ShapeMeasure

if TYPE_CHECKING:
    from vidalign.models.model import Model


def pose_features(shapes: Shapes) -> tuple[Array, Array]:
    """Shapes with their place, size and tilt taken out, as (n, 137) features; and that tilt in degrees."""
    across = (shapes[:, list(IBUG.mirror)] - shapes)[:, [0, 1, 2, 17, 19, 36, 39, 48]].mean(axis=1)
    down = shapes[:, [7, 8, 9]].mean(axis=1) - shapes[:, [21, 22, 27]].mean(axis=1)
    scale_rotation = across - 1j * down
    level = (shapes - shapes.mean(axis=1, keepdims=True)) * (2 / scale_rotation[:, None])
    return np.column_stack([level.real, level.imag, np.ones(len(shapes))]), np.degrees(np.angle(scale_rotation))


def head_pose(model: "Model", shapes: Shapes) -> Array:
    """(n, 3) yaw, pitch and roll in degrees."""
    if model.head_pose is None:
        return np.full((len(shapes), 3), np.nan)
    # The map knows only the points that it was trained on: to it, higher brows would be a nod.
    features, tilt = pose_features(model.uncorrected(shapes))
    angles = features @ model.head_pose
    angles[:, 2] = (angles[:, 2] + tilt + 180) % 360 - 180
    return angles


def rotations_of(yaw: Array, pitch: Array, roll: Array) -> Array:
    """(n, 3, 3) from the head's axes to the picture's, for angles in degrees."""
    yaw, pitch, roll = np.radians([yaw, pitch, roll])
    return rotation_about(2, roll) @ rotation_about(0, -pitch) @ rotation_about(1, -yaw)


MEASURE = ShapeMeasure(
    "pose",
    tuple(Column(name, 32) for name in ("yaw", "pitch", "roll")),
    head_pose,
    is_possible=lambda model: model.head_pose is not None,
)
