"""Trains one stage of trees whose outputs are calibrated probabilities."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidalign.align.forests import LEAVES, Classifier, sample, scale_rotation_of
from vidalign.align.planes import PLANES
from vidalign.geometry.arrays import Array, Shape, sigmoid
from vidalign.training.forests.stages import Pixels
from vidalign.training.forests.trees import grow, leaves_of, predict, ridge_leaves

RUN = 12  # pixels sampled around an anchor in each plane
TREE_SAMPLES = 12_000
CANDIDATES = 128
PENALTY = 30.0


class Example(NamedTuple):
    tile: Array
    gain: float
    shape: Shape  # as the cascade fitted it
    labels: tuple[float, ...]  # 0 or 1 for each output; NaN where either answer would do


def pixels_around(anchors: Array, near: float, far: float, rng: np.random.Generator) -> Pixels:
    """A group of pixels for each anchor, half of them within the `near` radius and half within the `far` one."""
    anchors = np.repeat(anchors, PLANES * RUN)
    return Pixels.around(anchors, np.where(rng.random(len(anchors)) < 0.5, near, far), RUN, PLANES, rng)


def train_classifier(
    training: Iterator[Example],
    held_out: Iterator[Example],
    pixels: Pixels,
    mean: Shape,
    trees: int,
    samples: int,
    rng: np.random.Generator,
) -> Classifier:
    """Boosted trees, refitted together by logistic regression and calibrated on faces that nothing was trained on."""
    values, labels = _collect(training, pixels, mean, samples)
    outputs = range(labels.shape[1])
    splits = _boosted_splits(values, labels, trees, rng)
    reached = leaves_of(values, splits)
    leaves = np.concatenate([_logistic_leaves(reached, labels[:, output]) for output in outputs], axis=2)
    values, labels = _collect(held_out, pixels, mean, max(1000, samples // 10))
    logits = predict(leaves_of(values, splits), leaves)
    slopes, bias = np.transpose([_calibration(logits[:, output], labels[:, output]) for output in outputs])
    return Classifier(pixels.stage(splits, leaves, np.diag(slopes)), bias.astype(np.float32))


def _collect(source: Iterator[Example], pixels: Pixels, mean: Shape, count: int) -> tuple[Array, Array]:
    values, labels = np.empty((count, len(pixels.anchors)), np.int16), []
    for row, example in zip(values, source, strict=False):
        sample(example.tile, example.gain, example.shape, scale_rotation_of(mean, example.shape), *pixels, row)
        labels.append(example.labels)
    return values, np.array(labels, np.float32)


def _boosted_splits(values: Array, labels: Array, trees: int, rng: np.random.Generator) -> Array:
    """Each tree reads two neighbouring groups of pixels, and learns what the trees before it got wrong."""
    group_size, count = PLANES * RUN, len(values)
    groups = values.shape[1] // group_size
    by_group = np.ascontiguousarray(values.reshape(count, groups, group_size).swapaxes(0, 1))
    splits, logits = np.zeros((trees, LEAVES, 4), np.int16), np.zeros_like(labels)
    for tree, group in enumerate(np.resize(rng.permutation(groups - 1), trees)):
        local = np.hstack([by_group[group], by_group[group + 1]])
        chances = sigmoid(logits)
        residuals = np.nan_to_num(labels - chances)
        rows = rng.integers(count, size=min(count, TREE_SAMPLES))
        splits[tree] = grow(local[rows], residuals[rows], RUN, rng.random((LEAVES, CANDIDATES, 3)))
        reached = leaves_of(local, splits[tree : tree + 1])
        logits += predict(reached, ridge_leaves(reached, residuals, np.ones(count), 50, 1))
        splits[tree, :, :2] += group * group_size
    return splits


def _logistic_leaves(reached: Array, labels: Array) -> Array:
    known = ~np.isnan(labels)
    reached, labels = reached[known], labels[known, None]
    logits = np.zeros_like(labels)
    for _ in range(7):
        chance = sigmoid(logits)
        weights = np.maximum(chance * (1 - chance), 1e-3)
        leaves = ridge_leaves(reached, logits + (labels - chance) / weights, weights[:, 0], PENALTY, 25)
        logits = predict(reached, leaves)
    return leaves


def _calibration(logits: Array, labels: Array) -> Array:
    """The slope and bias that make honest probabilities of these logits (Platt's method)."""
    known = ~np.isnan(labels)
    design, line = np.column_stack([logits[known], np.ones(known.sum())]), np.zeros(2)
    for _ in range(25):
        chance = sigmoid(design @ line)
        curvature = (design.T * chance * (1 - chance)) @ design + np.eye(2)
        line += np.linalg.solve(curvature, design.T @ (labels[known] - chance) - line)
    return line
