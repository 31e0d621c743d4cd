"""Trains the network that reads an eye."""

from collections.abc import Sequence

import numpy as np

from pipelines.models.behaviour.examples import Examples, eye_examples
from pipelines.models.behaviour.gaze_labels import IRISES, gaze_labels
from pipelines.models.behaviour.glances import glancing
from pipelines.models.behaviour.network import NetworkRecipe, Weights, to_onnx, train_network
from pipelines.models.behaviour.portraits import Portrait
from pipelines.models.mesh.surface import Surface, flat
from vidalign.align.cascade import Cascade
from vidalign.geometry.markup import IBUG
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet

UNITS = np.array([1.5, 1.5, 8.0, 8.0], np.float32)  # millimetres and degrees that count alike
INTO_CAMERA = 3.5, 9.0  # degrees of the teacher's yaw and pitch
PITCH_GAIN = 1.3  # for the teacher's, which falls short
UNTURNED_WEIGHT = 0.25  # With more, the network would learn to take a small glance for none.
GLANCES, LARGEST = (-25.0, 22.0), (80.0, 55.0)  # degrees
PROFILE_GAZE = 80.0  # degrees, of London's profiles, where the teacher fails


def train_gaze(
    portraits: Sequence[Portrait], surface: Surface, cascade: Cascade, recipe: NetworkRecipe, checkpoints: Checkpoints
) -> bytes:
    taught = [portrait for portrait in portraits if portrait.is_taught]
    profiles = [one for one in portraits if not one.is_taught and one.file.parent.name.endswith("profile")]
    sides = [np.sign((one.face.shape[30] - one.face.shape[:17].mean()).real) for one in profiles]
    gaze = np.vstack([gaze_labels(taught, surface), np.outer(sides, [PROFILE_GAZE, 0])])
    kept = [one for one, angles in zip(taught + profiles, gaze, strict=True) if np.isfinite(angles).all()]
    gaze = gaze[np.isfinite(gaze).all(axis=1)]

    # The teacher's pitch is faint and noisy. That of someone who looks into the camera is exact, also when turned.
    is_exact = (np.abs(gaze) < INTO_CAMERA).all(axis=1)
    gaze[:, 1] *= np.where(is_exact, 0, PITCH_GAIN)
    rng, turns = checkpoints.rng("glances"), []
    for row in np.flatnonzero(is_exact):
        if glance := glancing(kept[row], degrees := rng.uniform(*GLANCES), surface, rng):
            kept.append(glance)
            turns.append([gaze[row, 0], degrees])
            face = kept[row].face
            kept[row] = kept[row]._replace(face=face._replace(weight=face.weight * UNTURNED_WEIGHT))
    gaze = np.vstack([gaze, *turns]).clip(np.negative(LARGEST), LARGEST)

    faces, irises = FaceSet([one.face for one in kept], IBUG), np.array([flat(one.mesh[IRISES]) for one in kept])
    *arrays, iris, is_mirrored = checkpoints.step("eyes", eye_examples, faces, irises, cascade, recipe.faces)
    examples = Examples(*arrays)
    gaze_yaw, gaze_pitch = gaze[examples.faces].T
    targets = np.column_stack([iris.real, iris.imag, np.where(is_mirrored, -gaze_yaw, gaze_yaw), gaze_pitch]) / UNITS
    weights = Weights.of(checkpoints.step("gaze", train_network, examples, targets, np.ones(len(UNITS)), recipe))
    return to_onnx(weights.followed_by(np.diag(UNITS), 0 * UNITS), recipe, examples.pictures.shape[2:])
