"""Works out where people look from the teacher's meshes. No photo comes with a gaze label.

Many people look into the camera, however their head is turned. Their eyes are turned back by just the head's angle,
which shows how far an iris and its lids move with each degree.
"""

from collections.abc import Sequence

import numpy as np

from pipelines.models.behaviour.blend_shapes import NAMES
from pipelines.models.behaviour.portraits import Portrait
from pipelines.models.head_pose import angles_of
from pipelines.models.mesh.surface import VERTICES, Surface, flat
from vidalign.geometry.arrays import Array

IRISES = [473, 468]  # the person's left and right
CORNERS, OUTER_CORNERS = [33, 133, 362, 263], (33, 263)
UPPER_LIDS, LOWER_LIDS = [386, 159], [374, 145]
OUTER_DISTANCE = 90.0  # mm
EYEBALL = (
    11.2  # mm from the iris to the centre that it turns about. With it, London's turned heads look straight ahead.
)
CORNER_DEPTH = 7.0  # mm by which the eye's corners lie before that centre: a first guess
LID_TRAVEL = 0.14  # mm that the lids sink for each degree: a first guess too
MIN_GAP = 3.0  # mm between the lids of an open eye
INTO_CAMERA = 3.0  # degrees


def gaze_labels(portraits: Sequence[Portrait], surface: Surface) -> Array:
    """(portraits, 2) yaw and pitch in degrees. NaN where the eyes are shut."""
    meshes = np.array([portrait.mesh for portrait in portraits])
    rotations = np.array([surface.pose_of(mesh[:VERTICES])[0] for mesh in meshes])
    yaw, pitch, roll = angles_of(rotations).T
    millimetre = np.linalg.norm(meshes[:, OUTER_CORNERS[0]] - meshes[:, OUTER_CORNERS[1]], axis=1) / OUTER_DISTANCE
    centred = (meshes - meshes[:, CORNERS].mean(axis=1, keepdims=True)) / millimetre[:, None, None]

    sideways = (flat(centred[:, IRISES]).mean(axis=1) * np.exp(-1j * np.radians(roll))).real
    sine = (sideways - _line_through_most(np.sin(np.radians(yaw)), sideways, -CORNER_DEPTH, 0.6)) / EYEBALL
    gaze_yaw = np.degrees(np.arcsin(sine.clip(-0.98, 0.98)))

    # The teacher's irises hardly move up and down, where lids hide their edges. The lids follow the gaze, and do.
    upper, lower = ((centred[:, lids] @ rotations)[..., 1].mean(axis=1) for lids in (UPPER_LIDS, LOWER_LIDS))
    lids, is_open = (upper + lower) / 2, lower - upper > MIN_GAP
    may_face_us = is_open & (np.abs(gaze_yaw) < INTO_CAMERA)
    smile = np.array([portrait.blend_shapes[NAMES.index("smile")] for portrait in portraits])  # It lifts the lower lid.
    level = _line_through_most(pitch, lids, LID_TRAVEL, 0.9, may_face_us)
    lifted = _line_through_most(smile, lids - level, 0.0, 0.9, may_face_us)
    gaze_pitch = (level + lifted - lids) * pitch.std() / level.std()
    return np.where(is_open[:, None], np.column_stack([gaze_yaw, gaze_pitch]), np.nan)


def _line_through_most(x: Array, y: Array, slope: float, width: float, chosen: Array | bool = True) -> Array:
    """Its height at each x. It starts from this slope, and leaves out points much further off than `width`."""
    line = np.array([slope, np.median(y - slope * x)])
    for _ in range(30):
        line = np.polyfit(x, y, 1, w=np.exp(-0.5 * ((y - np.polyval(line, x)) / width) ** 2) * chosen + 1e-6)
    return np.polyval(line, x)
