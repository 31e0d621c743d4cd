"""Trains one stage of the cascade: local trees on fresh samples, their leaves refitted together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from vidalign.align.forests import LEAVES, Forests, sample, scale_rotation_of
from vidalign.align.planes import PLANES
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.forests.trees import grow, leaves_of, principal_axes, quantised, ridge_leaves
from vidalign.training.starts import STARTS, Stage, draw_starts

GROUPS = 68  # at least this many groups of pixels, however few points the markup has


@dataclass(frozen=True)
class StageRecipe:
    radii: tuple[float, ...]  # a stage each: how far from its landmark a tree looks, in tile pixels
    trees: int
    components: int
    samples: int
    penalty: float  # ridge
    harshness: float  # how often tiles are degraded, against the augmenter's usual rate
    run: int = 10  # pixels sampled around each landmark in each plane
    tree_samples: int = 10_000
    candidates: int = 96
    misplacement: float = 1.0  # scales how far the tiles' poses are off
    robustness: float = 1.0  # 0 fits squared errors; 1 fits their size, so that lost faces do not rule the fit
    points: tuple[int, ...] = ()  # the only landmarks that the stages read around and move; all, if empty


class Pixels(NamedTuple):
    anchors: Array
    offsets: Array
    channels: Array

    @staticmethod
    def around(anchors: Array, radius: float | Array, run: int, planes: int, rng: np.random.Generator) -> "Pixels":
        """A random pixel near each anchor. The planes alternate, `run` pixels each."""
        channels = np.arange(len(anchors)) // run % planes
        offsets = radius * rng.random(len(anchors)) ** 0.6 * np.exp(2j * np.pi * rng.random(len(anchors)))
        return Pixels(anchors.astype(np.uint16), offsets.astype(np.complex64), channels.astype(np.uint8))

    def stage(self, splits: Array, leaves: Array, basis: Array) -> Forests:
        return Forests(*(array[None] for array in (*self, splits, *quantised(leaves, basis))))


def train_stages(
    faces: FaceSet,
    mean: Shape,
    pool: Shapes,
    before: Sequence[Stage],
    recipe: StageRecipe,
    checkpoints: Checkpoints,
    mirrors: bool = True,
) -> Forests:
    """A run of stages that follows those `before`. Without `mirrors`, the faces are never mirrored."""
    stages: list[Forests] = []
    for number, radius in enumerate(tqdm(recipe.radii, f"{checkpoints.prefix}stages", unit="stage")):
        one = replace(recipe, radii=(radius,))
        stages.append(
            Forests(*checkpoints.step(f"stage{number}", _stage, faces, mean, pool, [*before, *stages], one, mirrors))
        )
    return Forests.joined(stages)


def _stage(
    faces: FaceSet,
    mean: Shape,
    pool: Shapes,
    done: list[Stage],
    recipe: StageRecipe,
    mirrors: bool,
    rng: np.random.Generator,
) -> Forests:
    landmarks = np.array(recipe.points) if recipe.points else np.arange(max(GROUPS, len(mean))) % len(mean)
    anchors = np.repeat(landmarks, PLANES * recipe.run)
    pixels = Pixels.around(anchors, recipe.radii[0], recipe.run, PLANES, rng)
    starts = draw_starts(faces, mean, pool, done, recipe.harshness, recipe.misplacement, mirrors, rng)
    count = recipe.samples - recipe.samples % STARTS
    values, misses = np.empty((count, len(anchors)), np.int16), np.empty((count, len(mean)), np.complex64)
    for first, start in zip(range(0, count, STARTS), starts, strict=False):
        for row, shape in enumerate(start.shapes, first):
            scale_rotation = scale_rotation_of(mean, shape)
            sample(start.tile, start.gain, shape, scale_rotation, *pixels, values[row])
            misses[row] = (start.truth - shape) / scale_rotation
    misses[:, np.setdiff1d(np.arange(len(mean)), landmarks)] = 0
    errors = np.abs(misses).mean(axis=1)
    weights = np.maximum(errors, np.median(errors)) ** -recipe.robustness
    weights /= weights.mean()
    splits = np.concatenate(
        [
            _local_trees(values, misses[:, point], group, len(landmarks), recipe, rng)
            for group, point in enumerate(landmarks)
        ]
    )
    targets = misses.view(np.float32)
    basis = principal_axes(targets * np.sqrt(weights)[:, None], recipe.components)
    leaves = ridge_leaves(leaves_of(values, splits), targets @ basis.T, weights, recipe.penalty)
    return pixels.stage(splits, leaves, basis)


def _local_trees(
    values: Array, misses: Array, group: int, groups: int, recipe: StageRecipe, rng: np.random.Generator
) -> Array:
    """This group's share of the trees. Each learns where its own landmark should go, from the pixels around it."""
    first, stop = group * PLANES * recipe.run, (group + 1) * PLANES * recipe.run
    trees = len(range(group, recipe.trees, groups))
    rows = np.sort(rng.choice(len(values), min(len(values), trees * recipe.tree_samples), replace=False))
    local, miss = values[rows, first:stop], misses[rows]
    reach = 2 * np.median(np.abs(miss)) + 1e-6
    targets = (miss / np.maximum(1, np.abs(miss) / reach)).astype(np.complex64).view(np.float32).reshape(-1, 2)
    splits = np.zeros((trees, LEAVES, 4), np.int16)
    for tree in range(trees):
        some = rng.integers(len(rows), size=min(len(rows), recipe.tree_samples))
        splits[tree] = grow(local[some], targets[some], recipe.run, rng.random((LEAVES, recipe.candidates, 3)))
    splits[:, :, :2] += first
    return splits
