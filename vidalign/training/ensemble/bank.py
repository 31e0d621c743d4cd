"""Tiles with the shapes that the ensemble starts from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidalign.align.planes import tile_of
from vidalign.align.tile import TILE
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.refine.ensemble import BATCH
from vidalign.refine.hog import LENGTH, describe, integrate
from vidalign.training.data.augment import Augmenter, jitter
from vidalign.training.data.faces import FaceSet
from vidalign.training.starts import Stage, runner


class BankPart(NamedTuple):
    faces: FaceSet
    stages: list[Stage]  # none, to start from the mean shape


class Bank(NamedTuple):
    tiles: Array
    starts: Shapes
    truth: Shapes
    faces: Array  # which face each sample shows

    def take(self, rows: Array | slice) -> "Bank":
        return Bank(*(column[rows] for column in self))

    def batches(self) -> Iterator[tuple[slice, Array]]:
        for first in range(0, len(self.tiles), BATCH):
            yield slice(first, first + BATCH), integrate(self.tiles[first : first + BATCH])

    def hog(self, shapes: Shapes, cell: float, axes: Array | None = None) -> Array:
        """The descriptors, or their projection on `axes`."""
        if axes is not None:
            parts = (slice(first, first + 512) for first in range(0, len(shapes), 512))
            return np.concatenate([self.take(rows).hog(shapes[rows], cell) @ axes for rows in parts])
        features = np.empty((len(shapes), shapes.shape[1] * LENGTH), np.float32)
        for rows, integrals in self.batches():
            features[rows] = describe(integrals, shapes[rows], float(cell))
        return features


def fill_bank(
    parts: list[BankPart], mean: Shape, samples: int, harshness: float, rng: np.random.Generator, passes: int = 1
) -> Bank:
    """Perturbed and mirrored faces, each with the mean of so many passes through its part's stages."""
    shapes = np.empty((2, samples, len(mean)), np.complex64)
    bank = Bank(np.empty((samples, TILE, TILE), np.uint8), shapes[0], shapes[1], np.empty(samples, int))
    for number, (faces, cascade) in enumerate(parts):
        augmenter, run = Augmenter(faces, mean, harshness, boxed=not cascade), runner(cascade, mean)
        for row in range(number, samples, len(parts)):
            face = augmenter.choose(rng)
            bank.faces[row] = face * len(parts) + number
            bank.tiles[row], bank.truth[row] = augmenter.tile(face, 0.35 if cascade else 1.0, rng)
            poses = [jitter(rng, 0.5 if cascade else 0.0) for _ in range(passes)]
            ends = np.array([mean * scale_rotation + shift for scale_rotation, shift in poses], np.complex64)
            run(*tile_of(bank.tiles[row]), ends)
            bank.starts[row] = ends.mean(axis=0)
    return bank
