"""Fits the linear map from an iBUG shape to yaw, pitch and roll, on the shapes that the aligner itself finds."""

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.cascade import Cascade
from vidalign.geometry.arrays import Array, Shapes, to_xy
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.measures.pose import pose_features
from vidalign.training.data.faces import FaceSet

RIGID = [8, *range(17, 37), 39, 42, 45, 48, 51, 54]  # the outline slides as a head turns, and lids and lips move
PENALTY = 3.0  # ridge. With less, the map reads the pitch from the lips, and it moves as a person talks.


def angles_of(rotations: Array) -> Array:
    """(n, 3) yaw, pitch and roll in degrees, with the order and signs of docs/reference/tables.md."""
    yaw = -np.arctan2(-rotations[:, 2, 0], rotations[:, 2, 2])
    pitch = -np.arcsin(rotations[:, 2, 1].clip(-1, 1))
    return np.degrees(np.column_stack([yaw, pitch, np.arctan2(-rotations[:, 0, 1], rotations[:, 1, 1])]))


def train_head_pose(
    cascade: Cascade, turned: FaceSet, rotations: Array, frontal: FaceSet, rng: np.random.Generator
) -> list[Array]:
    """300W-LP's angles are mostly of turned heads. A rigid 3D face fitted to those gives angles for `frontal` too."""
    head = _rigid_head(turned.shapes, rotations)
    rotations = np.concatenate([rotations, _rotations_of(head, frontal.shapes)])
    return fit_head_pose(cascade, FaceSet.joined([turned, frontal]), rotations, rng)


def fit_head_pose(cascade: Cascade, faces: FaceSet, rotations: Array, _: np.random.Generator) -> list[Array]:
    """The (features, 3) map, from faces whose rotations are all known."""
    aligner, angles = Aligner(cascade, IBUG), angles_of(rotations)
    fits = [aligner.polish(Frame.of(face.image), face.shape, poses=1) for face in faces.faces]
    shapes = np.array([fit.shape for fit in fits])
    features, tilt = pose_features(np.concatenate([shapes, IBUG.mirrored(shapes)]))
    targets = np.concatenate([angles, angles * [-1, 1, -1]])
    targets[:, 2] -= tilt
    penalty = np.diag([PENALTY] * (features.shape[1] - 1) + [0.0])
    return [np.linalg.solve(features.T @ features + penalty, features.T @ targets).astype(np.float32)]


def _centred(shapes: Shapes) -> Array:
    return to_xy(shapes[:, RIGID] - shapes[:, RIGID].mean(axis=1, keepdims=True)).astype(np.float64)


def _rigid_head(shapes: Shapes, rotations: Array) -> Array:
    """(points, 3), from weak-perspective views of known rotation and unknown scale, and their mirror images."""
    flip = np.diag([-1, 1, 1])
    seen = _centred(np.concatenate([shapes, IBUG.mirrored(shapes)]))
    views = np.concatenate([rotations, flip @ rotations @ flip])[:, :2]
    scales = seen[..., 1].std(axis=1)
    for _ in range(5):
        flat = (seen / scales[:, None, None]).transpose(0, 2, 1).reshape(-1, len(RIGID))
        head = np.linalg.lstsq(views.reshape(-1, 3), flat)[0].T
        shown = head @ views.transpose(0, 2, 1)
        scales = (shown * seen).sum(axis=(1, 2)) / (shown**2).sum(axis=(1, 2))
    return head


def _rotations_of(head: Array, shapes: Shapes) -> Array:
    left, _, right = np.linalg.svd((np.linalg.pinv(head) @ _centred(shapes)).transpose(0, 2, 1), full_matrices=False)
    rows = left @ right
    return np.concatenate([rows, np.cross(rows[:, 0], rows[:, 1])[:, None]], axis=1)
