"""Trains the network that reads a whole face. Its outputs are the features from which action units are told."""

from collections.abc import Sequence

import numpy as np

from pipelines.models.behaviour.examples import Examples, face_examples
from pipelines.models.behaviour.network import NetworkRecipe, Weights, train_network
from pipelines.models.behaviour.portraits import Portrait
from vidalign.align.cascade import Cascade
from vidalign.geometry.arrays import Array
from vidalign.geometry.markup import IBUG
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet

KDEF_POSES = "AF", "AN", "DI", "HA", "NE", "SA", "SU"  # in its files' names
POSE_WEIGHT = 2.5


def train_features(
    portraits: Sequence[Portrait],
    posed: Sequence[Portrait],
    cascade: Cascade,
    recipe: NetworkRecipe,
    checkpoints: Checkpoints,
) -> Weights:
    """It gives the square roots of the teacher's blend shapes, which spread their small values, on a scale of their
    own. Then it says which of KDEF's poses the face is like, for the wrinkles that a mesh does not show.
    """
    taught = [one for one in [*portraits, *posed] if one.is_taught]
    roots = np.sqrt([one.blend_shapes.clip(0) for one in taught])
    targets = (roots - roots.mean(axis=0)) / (roots.std(axis=0) + 0.05)
    weights = np.ones(targets.shape[1])
    if posed:
        targets = np.hstack([targets, _poses(taught, {one.file for one in posed})])
        weights = np.append(weights, [POSE_WEIGHT] * len(KDEF_POSES))
    faces = FaceSet([one.face for one in taught], IBUG)
    examples = Examples(*checkpoints.step("faces", face_examples, faces, cascade, recipe.faces))
    return Weights.of(checkpoints.step("features", train_network, examples, targets[examples.faces], weights, recipe))


def _poses(portraits: Sequence[Portrait], posed: set) -> Array:
    return np.array(
        [
            [2.0 * (one.file.stem[4:6] == pose) if one.file in posed else np.nan for pose in KDEF_POSES]
            for one in portraits
        ]
    )
