"""Trains the forest that judges a fit, on real misfits, drifted shapes and things that are not faces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.forests import LEAVES, Forests, sample, scale_rotation_of
from vidalign.align.planes import PLANES, tile_of
from vidalign.align.tile import FACE, TILE, cut
from vidalign.arrays import Array, Shape, Shapes
from vidalign.frame import Frame
from vidalign.markup import Markup
from vidalign.training.data.augment import HALF, Augmenter
from vidalign.training.data.faces import FaceSet
from vidalign.training.forests.stages import Pixels
from vidalign.training.forests.trees import grow, leaves_of, predict, ridge_leaves

GOOD = 10.0  # percent of the eye distance
NEAR = 9.0  # tile pixels of mean error, up to which a shape still lies on its face
TREES = 204
RUN = 12
PENALTY = 30.0


class Backdrop(NamedTuple):
    """A picture without a face, and the places in it that most resemble one."""

    frame: Frame
    lures: Shapes


class Trial(NamedTuple):
    tile: Array
    gain: float
    shape: Shape
    labels: tuple[bool, bool]  # good, near


def trials(
    aligner: Aligner, faces: FaceSet, backdrops: list[Backdrop], rng: np.random.Generator, harshness: float = 1.3
) -> Iterator[Trial]:
    mean = aligner.cascade.mean
    augmenter = Augmenter(faces, mean, harshness)
    while True:
        truth = None
        if rng.random() < 0.7:
            grey, truth = augmenter.tile(augmenter.choose(rng), rng.choice([0.5, 0.5, 1, 1, 2, 3, 4]), rng)
        elif backdrops and rng.random() < 0.85:
            grey = augmenter.degrade(_drifted(aligner, backdrops[rng.integers(len(backdrops))], rng), rng)
        else:
            frame = Frame.of(faces.faces[augmenter.choose(rng)].image[::-1])
            grey = augmenter.degrade(_drifted(aligner, Backdrop(frame, mean[None][:0]), rng), rng)
        centre = HALF * (1 + 1j)
        shape = aligner.follow(Frame.of(grey), mean + centre).shape - centre
        yield Trial(
            *tile_of(grey), shape, (False, False) if truth is None else _labels(shape, truth, mean, faces.markup)
        )


def _labels(shape: Shape, truth: Shape, mean: Shape, markup: Markup) -> tuple[bool, bool]:
    return bool(markup.error(shape, truth) < GOOD), np.abs(shape - truth).mean() < NEAR * abs(
        scale_rotation_of(mean, truth)
    )


def _drifted(aligner: Aligner, backdrop: Backdrop, rng: np.random.Generator) -> Array:
    """The tile where a lost shape settles, when it seeds itself a few times."""
    frame, lures = backdrop
    height, width = frame.luma.shape
    if len(lures) and rng.random() < 0.6:
        shape = lures[rng.integers(len(lures))] + complex(*rng.normal(0, 2, 2))
    else:
        size = np.exp(rng.uniform(np.log(0.1), np.log(0.8))) * min(height, width)
        place = complex(rng.uniform(0.1, 0.9) * width, rng.uniform(0.1, 0.9) * height)
        shape = aligner.cascade.mean * complex(size / FACE * np.exp(1j * rng.normal(0, 0.3))) + place
    for _ in range(rng.integers(4)):
        shape = aligner.follow(frame, shape).shape
    return cut(frame, *aligner.pose(shape), TILE)


def blank_judge() -> Forests:
    """A judge with no opinion, for the cascade to run with until its own is trained."""
    pixels = Pixels.around(np.zeros(1), 0, 1, 1, np.random.default_rng(0))
    return pixels.stage(np.zeros((1, LEAVES, 4), np.int16), np.zeros((1, LEAVES, 2)), np.eye(2))


def train_judge(
    training: Iterator[Trial], held_out: Iterator[Trial], mean: Shape, samples: int, rng: np.random.Generator
) -> tuple[Forests, Array]:
    """Boosted trees, refitted together by logistic regression and calibrated on faces that nothing was trained on."""
    groups = max(68, len(mean))
    anchors = np.repeat(np.arange(groups) % len(mean), PLANES * RUN)
    pixels = Pixels.around(anchors, np.where(rng.random(len(anchors)) < 0.5, 6, 16), RUN, PLANES, rng)
    values, labels = _collect(training, pixels, mean, samples)
    splits, logits = np.zeros((TREES, LEAVES, 4), np.int16), np.zeros_like(labels)
    for tree in range(TREES):
        first, residuals = tree * 29 % (groups - 1) * PLANES * RUN, labels - _sigmoid(logits)
        rows = rng.integers(samples, size=min(samples, 12_000))
        local = np.ascontiguousarray(values[:, first : first + 2 * PLANES * RUN])
        splits[tree] = grow(local[rows], residuals[rows], RUN, rng.random((LEAVES, 128, 3)))
        reached = leaves_of(local, splits[tree : tree + 1])
        logits += predict(reached, ridge_leaves(reached, residuals, np.ones(samples), 50, 1))
        splits[tree, :, :2] += first
    reached = leaves_of(values, splits)
    leaves = np.concatenate([_logistic_leaves(reached, labels[:, [output]]) for output in range(2)], axis=2)
    values, labels = _collect(held_out, pixels, mean, max(1000, samples // 10))
    logits = predict(leaves_of(values, splits), leaves)
    slopes, bias = np.transpose([_platt(logits[:, output], labels[:, output]) for output in range(2)])
    return pixels.stage(splits, leaves, np.diag(slopes)), bias.astype(np.float32)


def _collect(source: Iterator[Trial], pixels: Pixels, mean: Shape, count: int) -> tuple[Array, Array]:
    values, labels = np.empty((count, len(pixels.anchors)), np.int16), np.empty((count, 2), np.float32)
    for row, trial in zip(range(count), source, strict=False):
        sample(trial.tile, trial.gain, trial.shape, scale_rotation_of(mean, trial.shape), *pixels, values[row])
        labels[row] = trial.labels
    return values, labels


def _sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def _logistic_leaves(reached: Array, labels: Array) -> Array:
    logits = np.zeros_like(labels)
    for _ in range(7):
        chance = _sigmoid(logits)
        weights = np.maximum(chance * (1 - chance), 1e-3)
        leaves = ridge_leaves(reached, logits + (labels - chance) / weights, weights[:, 0], PENALTY, 25)
        logits = predict(reached, leaves)
    return leaves


def _platt(logits: Array, labels: Array) -> Array:
    """The slope and bias that turn these logits into honest probabilities."""
    design, line = np.column_stack([logits, np.ones(len(logits))]), np.zeros(2)
    for _ in range(25):
        chance = _sigmoid(design @ line)
        line += np.linalg.solve(
            (design.T * chance * (1 - chance)) @ design + np.eye(2), design.T @ (labels - chance) - line
        )
    return line
