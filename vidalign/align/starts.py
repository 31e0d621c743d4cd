"""The parts of intelligent initialization (Yang and Patras): many starts, their mode, and the closest pair."""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shape, Shapes

SHIFTS = 4  # rounds of mean shift; it starts at the densest shape, so it has little way to go


class Spread(NamedTuple):
    """How many starts there are, and how far they stray from the given pose."""

    starts: int
    shift: float  # at most, in tile pixels
    scale: float  # deviation of the log
    roll: float  # deviation, in radians
    finalists: int = 5


def scatter(pool: Shapes, spread: Spread, rng: np.random.Generator) -> Shapes:
    count = spread.starts
    scale_rotations = np.exp(rng.normal(0, spread.scale, count) + 1j * rng.normal(0, spread.roll, count))
    # A sunflower spiral covers the disc evenly, where random points would leave holes.
    shifts = spread.shift * np.sqrt(np.arange(count) / count) * np.exp(2.39996j * (np.arange(count) + rng.random()))
    chosen = pool[rng.choice(len(pool), count, replace=count > len(pool))]
    return (chosen * scale_rotations[:, None] + shifts[:, None]).astype(np.complex64)


def distances(first: Shapes, second: Shapes) -> Array:
    """(n, m) mean squared distances between the points of every two shapes."""
    a, b = ((shapes - first[0]).astype(np.complex64).view(np.float32) for shapes in (first, second))
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0) / first.shape[1]


def mean_shift_mode(shapes: Shapes, bandwidth: float) -> Shape:
    mode = shapes[np.exp(-0.5 * distances(shapes, shapes) / bandwidth**2).sum(axis=1).argmax()]
    for _ in range(SHIFTS):
        weights = np.exp(-0.5 * distances(mode[None], shapes)[0] / bandwidth**2)
        mode = weights @ shapes / weights.sum()
    return mode.astype(np.complex64)


def nearest(shapes: Shapes, to: Shape, count: int) -> Shapes:
    return shapes[np.argsort(distances(to[None], shapes)[0], kind="stable")[:count]]


def closest_pair(shapes: Shapes) -> Shapes:
    apart = distances(shapes, shapes)
    np.fill_diagonal(apart, np.inf)
    return shapes[list(divmod(int(apart.argmin()), len(shapes)))]
