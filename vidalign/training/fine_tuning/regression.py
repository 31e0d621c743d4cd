"""Fits a correction to the differences between a model's shapes and corrected ones: robust kernel ridge regression."""

import numpy as np

from vidalign.geometry.arrays import Array, Shapes, similarity
from vidalign.geometry.markup import Markup
from vidalign.models.correction import Correction

ROUNDS = 40
LEAST_REACH = 0.1  # tile pixels


def fit_correction(start: Correction, shapes: Shapes, truth: Shapes, markup: Markup, flexibility: float) -> Correction:
    """`start`, plus what it still misses. `shapes` are uncorrected, and `truth` is NaN where it is not labelled.

    `flexibility` is how far the correction may differ between unlike shapes; at 0, every face gets the same.
    """
    scale_rotation, _ = similarity(start.mean, shapes)
    misses = (truth - start.applied(shapes)) / scale_rotation
    # Mirror images double the data for how the correction varies. They get an offset of their own, which is then
    # dropped, so that a change to one side of the face stays on that side.
    is_mirrored = np.repeat([False, True], len(shapes))
    to_weights = np.sqrt(flexibility) * _inverse_root(start.resemblance(start.centres))
    resemblance = start.resemblance(np.concatenate([shapes, markup.mirrored(shapes)]))
    features = np.column_stack([~is_mirrored, is_mirrored, resemblance @ to_weights])
    penalties = np.array([0.0, 0.0, *np.ones(len(start.centres))])
    solution = _robust_ridge(features, np.concatenate([misses, markup.mirrored(misses)]), penalties)
    return start._replace(
        offset=(start.offset + solution[0]).astype(np.complex64),
        weights=(start.weights + to_weights @ solution[2:]).astype(np.complex64),
    )


def _inverse_root(kernel: Array) -> Array:
    """Turns resemblances into features whose products give the kernel back, so that plain ridge regression will do."""
    values, vectors = np.linalg.eigh(kernel)
    return vectors / np.sqrt(values.clip(min=0) + 1e-3)


def _robust_ridge(features: Array, targets: Array, penalties: Array) -> Array:
    """A point pulls no harder than the median one does, so that a face which the model lost, or a slip of the mouse,
    does not move all the others. A target that is NaN does not pull.
    """
    is_labelled = np.isfinite(targets)
    solver = np.linalg.solve(features.T @ features + np.diag(penalties), features.T)
    solution = np.zeros((features.shape[1], targets.shape[1]), complex)
    for _ in range(ROUNDS):
        predicted = features @ solution
        misses = np.where(is_labelled, targets - predicted, 0)
        reach = np.ma.median(np.ma.array(np.abs(misses), mask=~is_labelled), axis=0).filled(0).clip(min=LEAST_REACH)
        solution = solver @ (predicted + misses / np.maximum(1, np.abs(misses) / reach))
    return solution
