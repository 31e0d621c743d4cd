"""Trains one cascade of linear support vector regressors, and chooses three from a pool."""

from itertools import combinations

import numpy as np
from liblinear.liblinear import parameter, problem
from liblinear.liblinearutil import train
from scipy.sparse import csr_matrix

from vidalign.geometry.arrays import Array, Shapes
from vidalign.training.ensemble.bank import Bank
from vidalign.training.ensemble.reduction import Reduction, row_weights
from vidalign.training.recipes import EnsembleRecipe

FACE_SHARE = 0.7  # of the faces, that one cascade learns from
SHORTLIST, CHOSEN = 10, 3


def train_cascade(
    bank: Bank, starts: Shapes, reductions: list[Reduction], recipe: EnsembleRecipe, rng: np.random.Generator
) -> list[Array]:
    """Each stage's weights and bias, from a random subset of the faces with random epsilon, tolerance and C."""
    allowed = np.flatnonzero((rng.random(bank.faces.max() + 1) < FACE_SHARE)[bank.faces])
    rows = np.sort(rng.choice(allowed, min(len(allowed), recipe.subset), replace=False))
    bank, shapes = bank.take(rows), starts[rows]
    cost = np.exp(rng.uniform(-0.9, 0.9)) / (2 * recipe.penalty * len(rows))
    epsilon, tolerance = rng.uniform(0, 0.2), rng.uniform(0.06, 0.16)
    options = parameter(f"-s 11 -q -c {cost} -p {epsilon} -e {tolerance}")
    all_weights, biases = [], []
    for cell, (centre, axes, basis) in zip(recipe.cells, reductions, strict=True):
        features, misses = bank.hog(shapes, cell, axes) - centre @ axes, bank.truth - shapes
        factors = row_weights(misses)
        weights = _fit_outputs(features * factors, misses.view(np.float32) @ basis.T * factors, options)
        shapes += (features @ weights @ basis).view(np.complex64)
        all_weights.append((axes @ weights).astype(np.float16))
        biases.append(-centre @ all_weights[-1].astype(np.float32))
    return [np.array(all_weights), np.array(biases)]


def _fit_outputs(features: Array, targets: Array, options: parameter) -> Array:
    """L2-regularised L2-loss SVR for each output, in units of its spread, on one problem whose targets are swapped."""
    rotation = np.linalg.eigh(features.T @ features)[1]  # The same fit, but in far fewer solver steps.
    shared = problem(np.zeros(len(features)), csr_matrix(features @ rotation, dtype=np.float64))
    weights = np.zeros((features.shape[1], targets.shape[1]))
    for output, target in enumerate(targets.T):
        spread = target.std() + 1e-9
        np.ctypeslib.as_array(shared.y, (len(target),))[:] = target / spread
        model = train(shared, options)
        weights[: model.nr_feature, output] = spread * np.ctypeslib.as_array(model.w, (model.nr_feature,))
    return (rotation @ weights).astype(np.float32)


def choose_cascades(errors: Array) -> list[int]:
    """From (cascades, faces) validation errors: of the ten with the least median, the three that correlate least."""
    best = np.argsort(np.median(errors, axis=1), kind="stable")[:SHORTLIST]
    pearson = np.corrcoef(errors[best])
    trio = min(combinations(range(len(best)), CHOSEN), key=lambda trio: pearson[np.ix_(trio, trio)].sum())
    return best[list(trio)].tolist()
