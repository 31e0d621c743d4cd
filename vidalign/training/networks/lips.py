"""Trains the networks for iBUG's lips on one bank of tiles, from the shapes that the forests leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from vidalign.align.networks import LAYERS, Layer, Network
from vidalign.align.planes import tile_of
from vidalign.align.tile import TILE
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.geometry.markup import IBUG
from vidalign.kernels.intrinsics import LANES
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.networks.examples import read_examples
from vidalign.training.networks.learning import Learner
from vidalign.training.starts import STARTS, Stage, draw_starts, runner

LIPS = np.arange(48, 68, dtype=np.uint16)
GOLDEN_ANGLE = 2.39996
SMOOTHING = 0.1  # tile pixels, under which a miss counts as its square
RATE, WARM_UP = 0.008, 0.03  # the peak, and the share of the steps that lead to it
STEADINESS = 0.5  # for the last network: how much it counts that two starts end alike, against that they end right

Places = tuple[Array, Array, Array, Array]  # a network's points, anchors, offsets and channels


@dataclass(frozen=True)
class LipsRecipe:
    radii: tuple[float, ...]  # a network each: how far from its landmark a pixel may lie, in tile pixels
    groups: int  # of neighbouring landmarks
    pixels: int  # of a group; a multiple of 4
    width: int  # of the layers after the first; a multiple of 32
    tiles: int  # in the bank
    steps: int  # of each network
    harshness: float = 0.5  # as in `StageRecipe`
    misplacement: float = 0.6
    slips: float = 0.15  # share of the starts in which the lips begin as in another expression
    shake: float = 0.7  # how much of another tile's noise is added to a start, each time that it is seen
    batch: int = 256  # tiles


class Bank(NamedTuple):
    tiles: Array
    shapes: Shapes  # (tiles, starts, points)
    truth: Shapes


def train_lips(
    faces: FaceSet, mean: Shape, pool: Shapes, before: Sequence[Stage], recipe: LipsRecipe, checkpoints: Checkpoints
) -> tuple[Network, ...]:
    arrays = iter(checkpoints.step("lips", _arrays, faces, mean, pool, before, recipe))

    def network() -> Network:
        points, anchors, offsets, channels = (next(arrays) for _ in range(4))
        layers = tuple(Layer(next(arrays), next(arrays)) for _ in range(LAYERS))
        return Network(points, anchors, offsets, channels, layers)

    return tuple(network() for _ in recipe.radii)


def _arrays(
    faces: FaceSet, mean: Shape, pool: Shapes, before: Sequence[Stage], recipe: LipsRecipe, rng: np.random.Generator
) -> list[Array]:
    bank, arrays = fill_bank(faces, mean, pool, before, recipe, rng), list[Array]()
    for number, radius in enumerate(recipe.radii):
        is_last = number + 1 == len(recipe.radii)
        network = train_network(bank, mean, radius, is_last, recipe, rng)
        arrays += [*network[:4], *(array for layer in network.layers for array in layer)]
        if not is_last:
            advance_bank(bank, network, mean)
    return arrays


def fill_bank(
    faces: FaceSet, mean: Shape, pool: Shapes, before: Sequence[Stage], recipe: LipsRecipe, rng: np.random.Generator
) -> Bank:
    count = recipe.tiles
    shapes, truth = np.empty((count, STARTS, len(mean)), np.complex64), np.empty((count, len(mean)), np.complex64)
    bank = Bank(np.empty((count, TILE, TILE), np.uint8), shapes, truth)
    starts = draw_starts(faces, mean, pool, before, recipe.harshness, recipe.misplacement, False, rng)
    for row, start in zip(tqdm(range(count), "tiles", unit="tile"), starts, strict=False):
        bank.tiles[row], shapes[row], truth[row] = start.tile[0], start.shapes, start.truth
        if rng.random() < STARTS * recipe.slips:
            slip = np.subtract(*pool[rng.integers(len(pool), size=2)][:, LIPS])
            shapes[row, -1, LIPS] += rng.uniform(0.2, 0.8) * (slip - slip[:7].mean())  # The upper lip stays.
    return bank


def advance_bank(bank: Bank, network: Network, mean: Shape) -> None:
    run = runner([network], mean)
    for tile, shapes in zip(bank.tiles, bank.shapes, strict=True):
        run(*tile_of(tile), shapes)


def _places(radius: float, recipe: LipsRecipe, rng: np.random.Generator) -> Places:
    """Of a group's pixels, half are grey and a quarter on each plane of edges. They spiral about the landmarks."""
    parts = []
    for group in range(recipe.groups):
        for channel, count in enumerate((recipe.pixels // 2, recipe.pixels // 4, recipe.pixels // 4)):
            anchors = LIPS[(group * count + np.arange(count)) * len(LIPS) // (recipe.groups * count)]
            for anchor, size in zip(*np.unique(anchors, return_counts=True), strict=True):
                turns = np.arange(size) + rng.random()
                offsets = radius * (turns / size) ** 0.7 * np.exp(1j * (GOLDEN_ANGLE * turns + rng.uniform(0, 7)))
                parts.append((np.full(size, anchor), offsets, np.full(size, channel)))
    anchors, offsets, channels = map(np.concatenate, zip(*parts, strict=True))
    return LIPS, anchors.astype(np.uint16), offsets.astype(np.complex64), channels.astype(np.uint8)


def train_network(
    bank: Bank, mean: Shape, radius: float, is_last: bool, recipe: LipsRecipe, rng: np.random.Generator
) -> Network:
    """It lessens the mean distance of its points from the truth, so that lost faces do not rule the fit."""
    places = _places(radius, recipe, rng)
    learner = Learner(recipe.groups, recipe.pixels, LANES, recipe.width, 2 * len(LIPS), rng)
    for step in tqdm(range(recipe.steps), "network", unit="step"):
        rows, flips, shapes, truth = _batch(bank, recipe, rng)
        pixels, form, poses = read_examples(bank.tiles, rows, flips, shapes, mean, places, recipe.groups)
        misses = (shapes - truth[:, None])[..., LIPS].reshape(-1, len(LIPS)) / poses
        misses = misses + learner.forward(pixels, form).view(np.complex64)
        slopes = _slopes(misses)
        if is_last:
            apart = STEADINESS * _slopes(misses[::2] - misses[1::2])
            slopes[::2] += apart
            slopes[1::2] -= apart
        progress = (step + 0.5) / recipe.steps
        learner.learn(np.ascontiguousarray(slopes).view(np.float32), RATE * min(progress / WARM_UP, 1 - progress))
    return Network(*places, learner.layers())


def _slopes(misses: Array) -> Array:
    return misses * (1 / np.sqrt(misses.real**2 + misses.imag**2 + SMOOTHING**2))


def _batch(bank: Bank, recipe: LipsRecipe, rng: np.random.Generator) -> tuple[Array, ...]:
    """A tile is seen many times: as it is or in a mirror, and with its starts shaken."""
    rows, others = rng.integers(len(bank.tiles), size=(2, recipe.batch))
    noise = (bank.shapes[others, 0] - bank.shapes[others, 1])[:, None]
    noise /= np.maximum(1, np.abs(noise).mean(axis=2, keepdims=True) / 2)
    shapes = bank.shapes[rows] + noise * (recipe.shake * rng.standard_normal((recipe.batch, STARTS, 1), np.float32))
    truth, flips = bank.truth[rows], np.arange(recipe.batch) % 2 == 0
    shapes[::2], truth[::2] = IBUG.mirrored(shapes[::2]), IBUG.mirrored(truth[::2])
    return rows, flips, shapes, truth
