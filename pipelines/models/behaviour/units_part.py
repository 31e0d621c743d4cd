"""The last step from a face's features to its action units: a logistic regression each."""

from collections.abc import Sequence

import numpy as np

from pipelines.models.behaviour.codes import Coded
from pipelines.models.behaviour.examples import Examples, face_examples
from pipelines.models.behaviour.network import NetworkRecipe, Weights, to_onnx
from vidalign.align.cascade import Cascade
from vidalign.detect.runtime import one_thread_session
from vidalign.geometry.arrays import Array, sigmoid
from vidalign.geometry.markup import IBUG
from vidalign.measures.action_units import UNITS
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet

# Both were chosen by cross-validation on the people of CK+ who are not set aside.
PENALTY = 0.02
PRESENT_WEIGHT = 3.0  # of a face that shows a unit, for those that seldom show
COMMON = 12, 25


def train_units(
    features: Weights, coded: Sequence[Coded], cascade: Cascade, recipe: NetworkRecipe, checkpoints: Checkpoints
) -> bytes:
    """The whole network. A unit that no face is coded with gets NaN."""
    faces = FaceSet([one.portrait.face._replace(weight=one.weight) for one in coded], IBUG)
    examples = Examples(*checkpoints.step("coded", face_examples, faces, cascade, recipe.faces // 6))
    features, picture = features.up_to_the_last_layer(), examples.pictures.shape[2:]
    network = one_thread_session(to_onnx(features, recipe, picture))
    (values,) = network.run(None, {"pictures": examples.pictures, "forms": examples.forms})
    mean, spread = values.mean(axis=0), values.std(axis=0) + 0.1 * values.std(axis=0).mean()
    inputs = np.column_stack([(values - mean) / spread, np.ones(len(values))])
    shows = np.array([one.shows for one in coded])[examples.faces]
    rows = np.array([_regression(inputs, own, unit) for unit, own in zip(UNITS, shows.T, strict=True)])
    matrix = np.nan_to_num(rows[:, :-1]) / spread
    return to_onnx(features.followed_by(matrix, rows[:, -1] - matrix @ mean), recipe, picture)


def _regression(inputs: Array, shows: Array, unit: int) -> Array:
    """By Newton's steps. The last input is the constant."""
    if not (shows == 1).any():
        return np.full(inputs.shape[1], np.nan)
    inputs, shows = inputs[~np.isnan(shows)], shows[~np.isnan(shows)]
    counts = np.where((shows == 1) & (unit not in COMMON), PRESENT_WEIGHT, 1.0)
    penalty = np.diag([PENALTY] * (inputs.shape[1] - 1) + [1e-5]) * counts.sum()
    weights = np.zeros(inputs.shape[1])
    for _ in range(10):
        chances = sigmoid(inputs @ weights)
        curvature = (inputs.T * counts * chances * (1 - chances)) @ inputs + penalty
        weights += np.linalg.solve(curvature, inputs.T @ (counts * (shows - chances)) - penalty @ weights)
    return weights
