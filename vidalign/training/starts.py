"""Tiles, with shapes that have gone through the stages trained so far."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.align.forests import Forests, Scratch, StageTable, run_stages
from vidalign.align.networks import Network, room_for, run_networks, table_of
from vidalign.align.planes import tile_of
from vidalign.align.settling import Settling, settle
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.training.data.augment import Augmenter, jitter
from vidalign.training.data.faces import FaceSet

STARTS = 2  # starts that share a tile
MISPLACEMENTS = 0.5, 0.5, 1.0, 1.0, 1.0, 1.6, 1.6, 2.4  # sizes of the jitter of a tile's pose

Stage = Forests | Settling | Network
Run = Callable[[Array, float, Shapes], None]  # takes a tile, its gain and the shapes


class Start(NamedTuple):
    """Shapes on their way to the face in a tile."""

    tile: Array
    gain: float
    shapes: Shapes
    truth: Shape


def draw_starts(
    faces: FaceSet,
    mean: Shape,
    pool: Shapes,
    done: Sequence[Stage],
    harshness: float,
    misplacement: float,
    mirrors: bool,
    rng: np.random.Generator,
) -> Iterator[Start]:
    """As tracking, detection and reinitialization give them. With `mirrors`, each tile is followed by its mirror image,
    which is as new to the trees as another variation, and far quicker to make."""
    augmenter, run = Augmenter(faces, mean, harshness, mirrors=False), runner(done, mean)
    while True:
        size = misplacement * MISPLACEMENTS[rng.integers(len(MISPLACEMENTS))]
        tiles = [augmenter.tile(augmenter.choose(rng), size, rng)]
        if mirrors:
            tiles.append((cv2.flip(tiles[0][0], 1), faces.markup.mirrored(tiles[0][1])))
        for grey, truth in tiles:
            scale_rotation, shift = jitter(rng, 0.7)
            shapes = np.array([mean, pool[rng.integers(len(pool))] * scale_rotation + shift], np.complex64)
            start = Start(*tile_of(grey), shapes, truth)
            run(start.tile, start.gain, shapes)
            yield start


def runner(stages: Sequence[Stage], mean: Shape) -> Run:
    """What moves a tile's shapes through these stages, in place. They must be kept while it is used."""
    runs = [_runner(stage, mean) for stage in stages]

    def run(tile: Array, gain: float, shapes: Shapes) -> None:
        for one in runs:
            one(tile, gain, shapes)

    return run


def _runner(stage: Stage, mean: Shape) -> Run:
    if isinstance(stage, Forests):
        trees, scratch = StageTable(stage), tuple(Scratch.fitting(stage))

        def run(tile: Array, gain: float, shapes: Shapes) -> None:
            run_stages(trees.rows, mean, tile, gain, shapes, scratch)

    elif isinstance(stage, Settling):
        update = np.empty(2 * len(mean), np.float32)

        def run(tile: Array, gain: float, shapes: Shapes) -> None:
            for shape in shapes:
                settle(stage.weights, mean, shape, update)

    else:
        table, room = table_of([stage]), room_for([stage])

        def run(tile: Array, gain: float, shapes: Shapes) -> None:
            for shape in shapes:
                run_networks(table, mean, tile, gain, shape, room)

    return run
