"""The cascade of Yang and Patras as they describe it: hundreds of stages, each the average of a few trees."""

from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from vidalign.align.forests import LEAVES, Forests, sample
from vidalign.align.planes import GABOR_PLANES, PLANES, tile_of
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.kernels.compiled import kernel
from vidalign.training.checkpoints import Checkpoints, digest
from vidalign.training.data.augment import Augmenter, jitter
from vidalign.training.data.faces import FaceSet
from vidalign.training.forests.stages import Pixels
from vidalign.training.forests.trees import grow, leaves_of, principal_axes, ridge_leaves
from vidalign.training.recipes import PaperRecipe

COMPONENTS = 48  # of the update, that leaves store
SPLIT_COMPONENTS = 10  # of the update, that splits are chosen on
SPLIT_SAMPLES = 12_000
RADII = (16.0, 3.0)  # of the offsets in the first and the last stage, in tile pixels
PIXELS = 420  # sampled in a stage
MISPLACEMENTS = (0.4, 0.8, 1.6)
BLOCK = 25  # stages to a checkpoint


class _Samples:
    """Every face in a tile, with its starts, after the stages so far."""

    def __init__(
        self, faces: FaceSet, mean: Shape, pool: Shapes, recipe: PaperRecipe, rng: np.random.Generator
    ) -> None:
        # One view in five is posed as tracking poses it, and the rest by a box, as in the paper.
        views = [Augmenter(faces, mean, harshness=0.1, boxed=view % 5 > 0) for view in range(recipe.views)]
        greys, truth = zip(
            *(view.tile(face, rng.choice(MISPLACEMENTS), rng) for view in views for face in range(len(faces))),
            strict=True,
        )
        planes = GABOR_PLANES if recipe.gabor else PLANES
        self.tiles, self.gains = map(np.array, zip(*(tile_of(grey, planes) for grey in greys), strict=True))
        self.truth = np.repeat(truth, recipe.starts // recipe.views, axis=0)
        scale_rotations, shifts = np.transpose([jitter(rng, 0.6) for _ in self.truth])[..., None]
        starts = pool[rng.integers(len(pool), size=len(self.truth))]
        self.shapes = (starts * scale_rotations + shifts).astype(np.complex64)

    def values(self, pixels: Pixels) -> Array:
        return _sample_all(self.tiles, self.gains, self.shapes, *pixels)

    def apply(self, stage: Forests, values: Array) -> None:
        reached = leaves_of(values, stage.splits[0])
        sums = sum(leaves[leaf].astype(np.float32) for leaves, leaf in zip(stage.leaves[0], reached.T, strict=True))
        self.shapes += (sums @ stage.basis[0]).view(np.complex64)


def train_paper_stages(
    faces: FaceSet, mean: Shape, pool: Shapes, recipe: PaperRecipe, checkpoints: Checkpoints
) -> list[Forests]:
    """The first tenth of the stages, and the rest."""
    samples = _Samples(faces, mean, pool, recipe, checkpoints.rng("samples"))
    radii = np.geomspace(*RADII, recipe.stages)

    def block(first: int, _: str, rng: np.random.Generator) -> list[Array]:
        stages = Forests.joined(list(_stages(samples, radii[first : first + BLOCK], recipe, rng)))
        return [*stages, samples.shapes]

    blocks, inputs = [], digest(faces, mean, pool, recipe)
    for first in tqdm(range(0, recipe.stages, BLOCK), "forests", unit="block"):
        *arrays, samples.shapes = checkpoints.step(f"block{first}", block, first, inputs)
        blocks.append(Forests(*arrays))
    whole, early = Forests.joined(blocks), max(1, recipe.stages // 10)
    return [whole.part(0, early), whole.part(early)]


def _stages(samples: _Samples, radii: Array, recipe: PaperRecipe, rng: np.random.Generator) -> Iterator[Forests]:
    count, points = samples.shapes.shape
    planes = GABOR_PLANES if recipe.gabor else 1
    for radius in radii:
        pixels = Pixels.around(rng.integers(points, size=PIXELS), radius, PIXELS // planes, planes, rng)
        values, updates = samples.values(pixels), (samples.truth - samples.shapes).view(np.float32)
        basis = principal_axes(updates[:: max(1, count // 8000)], COMPONENTS)
        targets = updates @ basis.T
        splits = np.zeros((recipe.trees, LEAVES, 4), np.int16)
        leaves = np.zeros((recipe.trees, LEAVES, COMPONENTS), np.float32)
        for tree in range(recipe.trees):
            rows = rng.integers(count, size=min(count, SPLIT_SAMPLES))
            draws = rng.random((LEAVES, recipe.candidates, 3))
            splits[tree] = grow(values[rows], targets[rows, :SPLIT_COMPONENTS].copy(), PIXELS // planes, draws)
            leaves[tree] = ridge_leaves(leaves_of(values, splits[tree : tree + 1]), targets, np.ones(count), 1, 1)[0]
        stage = pixels.stage(splits, leaves / recipe.trees, basis)
        samples.apply(stage, values)
        yield stage


@kernel
def _sample_all(tiles: Array, gains: Array, shapes: Shapes, anchors: Array, offsets: Array, channels: Array) -> Array:
    values, starts = np.empty((len(shapes), len(anchors)), np.int16), len(shapes) // len(tiles)
    for row in range(len(shapes)):
        sample(tiles[row // starts], gains[row // starts], shapes[row], 1 + 0j, anchors, offsets, channels, values[row])
    return values
