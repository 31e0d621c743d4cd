"""Fits the linear map that follows a view's forests."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from vidalign.geometry.arrays import Array, Shape, Shapes, similarity
from vidalign.training.data.faces import FaceSet
from vidalign.training.forests.stages import StageRecipe
from vidalign.training.starts import STARTS, Stage, draw_starts

SAMPLES_SHARE = 0.1  # of a stage's: the map has far fewer numbers than its leaves
PENALTY = 100.0  # ridge, in square tile pixels


def train_settling(
    faces: FaceSet,
    mean: Shape,
    pool: Shapes,
    before: Sequence[Stage],
    recipe: StageRecipe,
    mirrors: bool,
    rng: np.random.Generator,
) -> list[Array]:
    """`recipe` is that of the last stages `before`."""
    drawn = draw_starts(faces, mean, pool, before, recipe.harshness, recipe.misplacement, mirrors, rng)
    ends = [(start.shapes, start.truth) for start in islice(drawn, int(SAMPLES_SHARE * recipe.samples) // STARTS)]
    shapes = np.concatenate([shapes for shapes, _ in ends])
    truth = np.repeat([truth for _, truth in ends], STARTS, axis=0)
    scale_rotation, shift = similarity(mean, shapes)
    forms = ((shapes - shift) / scale_rotation - mean).astype(np.complex128).view(float)
    misses = ((truth - shapes) / scale_rotation).astype(np.complex128)
    errors = np.abs(misses).mean(axis=1, keepdims=True)
    weighted = forms * np.maximum(errors / np.median(errors), 1) ** -recipe.robustness
    weights = np.linalg.solve(weighted.T @ forms + PENALTY * np.eye(2 * len(mean)), weighted.T @ misses.view(float))
    return [np.ascontiguousarray(weights, np.float32)]
