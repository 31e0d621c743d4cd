"""Reduces a stage's HOG features and targets to few dimensions, since LIBLINEAR fits one output at a time."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg

from vidalign.geometry.arrays import Array, Shapes
from vidalign.training.ensemble.bank import Bank
from vidalign.training.forests.trees import principal_axes
from vidalign.training.recipes import EnsembleRecipe

PILOTS = 4


class Reduction(NamedTuple):
    centre: Array  # (features,)
    axes: Array  # (features, dimensions), orthonormal, the principal ones first
    basis: Array  # (rank, 2 * points) principal axes of the update


def row_weights(misses: Shapes) -> Array:
    """Factors on the rows that keep lost faces from ruling a squared loss."""
    errors = np.abs(misses).mean(axis=1, keepdims=True)
    return np.median(errors) / np.maximum(errors, np.median(errors))


def reduce_stage(
    bank: Bank, shapes: Shapes, cell: float, recipe: EnsembleRecipe, rng: np.random.Generator
) -> list[Array]:
    """A `Reduction`, and the shapes after a plain ridge stage, from which to reduce the next.

    Principal components alone drop faint directions that place landmarks, so those that ridge regressions on all the
    features use, each with a part of the faces left out, are added.
    """
    features, weights = bank.hog(shapes, cell), row_weights(bank.truth - shapes)
    centre = features.mean(axis=0)
    features -= centre
    features *= weights
    misses = (bank.truth - shapes).view(np.float32) * weights
    basis = principal_axes(misses, min(recipe.rank, misses.shape[1]))
    parts = rng.integers(PILOTS, size=bank.faces.max() + 1)[bank.faces]
    sums = [_moments(features[parts == part], misses[parts == part] @ basis.T) for part in range(PILOTS)]
    gram, cross = (reduce(np.add, moments) for moments in zip(*sums, strict=True))
    ridge = recipe.penalty * len(features) * np.eye(len(gram), dtype=np.float32)
    pilots = [linalg.solve(gram - own + ridge, cross - aim, assume_a="pos") for own, aim in sums]
    principal = rng.standard_normal((len(gram), min(recipe.components, len(gram) // 2)), np.float32)
    for _ in range(8):  # Subspace iteration: a full decomposition would take longer than the rest together.
        principal = np.linalg.qr(gram @ principal)[0]
    axes = np.linalg.qr(np.hstack([principal, *pilots]))[0]
    moved = shapes + (features @ np.mean(pilots, axis=0) @ basis / weights).astype(np.float32).view(np.complex64)
    return [centre, axes.astype(np.float32), basis, moved]


def _moments(features: Array, targets: Array) -> tuple[Array, Array]:
    return features.T @ features, features.T @ targets
