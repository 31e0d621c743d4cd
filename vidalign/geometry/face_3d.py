"""Fits a small 3D model of the face to iBUG's points. `pipelines/models/derive_face_3d.py` makes the model."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.geometry.camera import Camera, turned_towards

MODEL_FILE = Path(__file__).with_name("face_3d.npz")
POINT_NOISE = 2.5  # mm by which a point is expected to lie off the model's
STEPS, BATCH = 4, 1024
# The jaw's points are marked on the outline, which leaves the jaw on the far side of a turned head.
JAW_SIDES = np.concatenate([np.linspace(-1, 1, 17), np.zeros(51)])
JAW_WEIGHT, FAR_JAW_FADING = 0.5, 8.0


class FaceModel(NamedTuple):
    mean: Array  # (68, 3) mm from the points' middle, facing the camera
    modes: Array  # (modes, 68, 3) a standard deviation each, of identity and expression together


class Faces3D(NamedTuple):
    points: Array  # (faces, 68, 3) float32 mm from the camera
    sight_lines: Array  # (faces, 3, 3) from the axes of the line of sight to each face, to the camera's


@cache
def face_model() -> FaceModel:
    with np.load(MODEL_FILE, allow_pickle=False) as stored:
        return FaceModel(stored["mean"].astype(float), stored["modes"].astype(float))


def fit_faces(points: Array, camera: Camera) -> Faces3D:
    """Each of the (faces, 68, 2) shapes by itself. Its distance follows from the size of an average adult's face."""
    parts = [_fit(camera.rays(points[start : start + BATCH])) for start in range(0, max(1, len(points)), BATCH)]
    return Faces3D(*map(np.concatenate, zip(*parts, strict=True)))


def _fit(rays: Array) -> Faces3D:
    """By Gauss-Newton steps, as seen by a camera that is turned to the face."""
    (mean, modes), sight_lines = face_model(), turned_towards(rays.mean(axis=1))
    rays = rays @ sight_lines
    seen = rays[..., :2] / rays[..., 2:]
    rotation, distance = _rough_pose(mean, seen)
    shift, amounts = np.zeros((len(seen), 1, 2)), np.zeros((len(seen), len(modes)))
    prior = np.diag([1e-6] * 6 + [POINT_NOISE**2] * len(modes))
    for step in range(STEPS + 1):
        turned = (mean + np.tensordot(amounts, modes, 1)) @ rotation.mT
        depths = distance[:, None, None] + turned[..., 2:]
        misses = seen * depths - turned[..., :2] - shift
        trust = np.exp(-FAR_JAW_FADING * (JAW_SIDES * -rotation[:, :1, 2]).clip(0) ** 2)[..., None]
        if step == STEPS:
            break
        weights = trust * np.where(JAW_SIDES, JAW_WEIGHT, 1)[:, None]
        slopes = (_slopes(turned, rotation, modes, seen) * weights[:, None]).reshape(
            len(seen), len(prior), mean.size * 2 // 3
        )
        pull = slopes @ (misses * weights).reshape(len(seen), slopes.shape[2], 1)
        pull[:, 6:, 0] -= POINT_NOISE**2 * amounts
        change = np.linalg.solve(slopes @ slopes.mT + prior, pull)[..., 0]
        rotation = _nearest_rotation(rotation + np.cross(change[:, None, :3], rotation.mT).mT)
        shift, amounts = shift + change[:, None, 3:5], amounts + change[:, 6:]
        distance = (distance + change[:, 5]).clip(distance / 2)
    # What the model misses is given back, so that a point lies on the ray through its pixel.
    points = np.concatenate([turned[..., :2] + shift + trust * misses, depths], axis=-1)
    return Faces3D((points @ sight_lines.mT).astype(np.float32), sight_lines)


def _rough_pose(mean: Array, seen: Array) -> tuple[Array, Array]:
    """Of the mean face, as if it were far away. Its jaw is left out."""
    inner = mean[17:] - mean[17:].mean(axis=0)
    left, scales, right = np.linalg.svd((np.linalg.pinv(inner) @ seen[:, 17:]).mT, full_matrices=False)
    rows = left @ right
    return np.concatenate([rows, np.cross(rows[:, :1], rows[:, 1:])], axis=1), 1 / (scales.mean(axis=1) + 1e-12)


def _slopes(turned: Array, rotation: Array, modes: Array, seen: Array) -> Array:
    """(faces, parameters, 68, 2) how the misses shrink with three turns, three shifts and each mode."""
    axes = np.eye(3)[:, None]
    turns, shifts = np.cross(axes, turned[:, None]), np.broadcast_to(axes, (len(turned), 3, *modes.shape[1:]))
    bends = (modes.reshape(-1, 3) @ rotation.mT).reshape(len(turned), *modes.shape)
    moves = np.concatenate([turns, shifts, bends], axis=1)
    return moves[..., :2] - seen[:, None] * moves[..., 2:]


def _nearest_rotation(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    return left @ right
