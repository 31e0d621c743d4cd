"""The cascade of forests: trees on landmark-indexed pixel differences, as flat arrays that kernels walk."""

from typing import NamedTuple

import numpy as np

from vidalign.align.intrinsics import LANES, WORDS, add_lanes, prefetch, stack_words
from vidalign.arrays import Array, Shape, Shapes
from vidalign.compiled import kernel

DEPTH = 5
LEAVES = 1 << DEPTH


class Forests(NamedTuple):
    """Consecutive stages of one size. A stage's leaves sum to components, which its basis maps to its output."""

    anchors: Array  # (stages, pixels) uint16: the landmark that each sampled pixel follows
    offsets: Array  # (stages, pixels) complex64: from that landmark, in tile pixels
    channels: Array  # (stages, pixels) uint8: the tile's plane; 0 is grey
    splits: Array  # (stages, trees, 32, 4) int16: pixel, pixel, threshold, padding; node n has children 2n and 2n + 1
    leaves: Array  # (stages, trees, 32, components) int8
    basis: Array  # (stages, components, outputs) float32; a shape's outputs are x0, y0, x1, ...

    @property
    def stages(self) -> int:
        return len(self.anchors)

    def part(self, start: int, stop: int | None = None) -> "Forests":
        return Forests(*(array[start:stop] for array in self))

    @staticmethod
    def joined(parts: "list[Forests]") -> "Forests":
        return Forests(*map(np.concatenate, zip(*parts, strict=True)))


class Classifier(NamedTuple):
    """One stage, whose outputs plus a bias are logits."""

    trees: Forests
    bias: Array  # (outputs,) float32

    @staticmethod
    def unknowing(outputs: int) -> "Classifier":
        """One that says NaN, for a model that has not learnt this."""
        trees = Forests(
            anchors=np.zeros((1, 1), np.uint16),
            offsets=np.zeros((1, 1), np.complex64),
            channels=np.zeros((1, 1), np.uint8),
            splits=np.zeros((1, 1, LEAVES, 4), np.int16),
            leaves=np.zeros((1, 1, LEAVES, 1), np.int8),
            basis=np.zeros((1, 1, outputs), np.float32),
        )
        return Classifier(trees, np.full(outputs, np.nan, np.float32))


class Scratch(NamedTuple):
    """Working memory, so that a kernel allocates nothing for a face."""

    values: Array
    nodes: Array
    sums: Array
    output: Array
    shape: Shape

    @staticmethod
    def fitting(*all_forests: Forests) -> "Scratch":
        outputs = max(forests.basis.shape[2] for forests in all_forests)
        return Scratch(
            values=np.zeros(max(forests.anchors.shape[1] for forests in all_forests), np.int16),
            nodes=np.zeros(max(forests.splits.shape[1] for forests in all_forests), np.uint32),
            sums=np.zeros(max(forests.basis.shape[1] for forests in all_forests), np.int32),
            output=np.zeros(outputs, np.float32),
            shape=np.zeros(outputs // 2, np.complex64),
        )


@kernel
def scale_rotation_of(mean: Shape, shape: Shape) -> complex:
    """The rotation and scale that take the centred `mean` onto `shape`. An all-zero `mean` asks for none."""
    product, spread = 0j, 0.0
    for point in range(len(mean)):
        product += mean[point].conjugate() * shape[point]
        spread += mean[point].real ** 2 + mean[point].imag ** 2
    return product / spread if spread else 1 + 0j


@kernel
def sample(
    tile: Array,
    gain: float,
    shape: Shape,
    scale_rotation: complex,
    anchors: Array,
    offsets: Array,
    channels: Array,
    out: Array,
) -> None:
    """Read a stage's pixels from a (planes, side, side) tile."""
    side, places = np.int32(tile.shape[1]), stack_words()
    centre, last, zero = np.float32(side / 2), np.float32(side - 1), np.float32(0)
    rotation, factor, flat = np.complex64(scale_rotation), np.int32(gain * 256), tile.ravel()
    for first in range(0, len(anchors), WORDS):
        count = min(WORDS, len(anchors) - first)
        for step in range(count):  # Apart from the loads, so that it runs in vector registers.
            pixel = np.uint64(first + step)
            point = shape[anchors[pixel]] + rotation * offsets[pixel]
            x, y = point.real + centre, point.imag + centre
            x, y = (x if x > zero else zero), (y if y > zero else zero)
            column, row = np.int32(x if x < last else last), np.int32(y if y < last else last)
            places[step] = (channels[pixel] * side + row) * side + column
        for step in range(count):
            out[np.uint64(first + step)] = (flat[places[step]] * factor) >> 8


@kernel
def walk(values: Array, splits: Array, nodes: Array) -> None:
    """Leave each tree's leaf number, plus 32, in `nodes`. Going level by level keeps many loads in flight."""
    trees = len(splits)
    for tree in range(trees):
        nodes[tree] = 1
    for _ in range(DEPTH):
        for tree in range(trees):
            node = nodes[tree]
            first, second = np.uint16(splits[tree, node, 0]), np.uint16(splits[tree, node, 1])
            nodes[tree] = 2 * node + (values[first] - values[second] > splits[tree, node, 2])


@kernel
def vote(
    forests: Forests, stage: int, tile: Array, gain: float, shape: Shape, scale_rotation: complex, scratch: Scratch
) -> None:
    """Leave one stage's output in `scratch.output`."""
    values, nodes, sums, output, _ = scratch
    anchors, offsets, channels = forests.anchors[stage], forests.offsets[stage], forests.channels[stage]
    sample(tile, gain, shape, scale_rotation, anchors, offsets, channels, values)
    walk(values, forests.splits[stage], nodes)
    leaves, basis = forests.leaves[stage], forests.basis[stage]
    trees, components = len(leaves), leaves.shape[2]
    start, whole = np.int64(leaves.ctypes.data), components - components % LANES
    # Decoding a frame has pushed the leaves out of the cache, so ask for all of them before waiting for any.
    for tree in range(trees):
        nodes[tree] = ((tree - 1) * LEAVES + nodes[tree]) * components
        prefetch(start + nodes[tree])
    for component in range(components):
        sums[component] = 0
    for lane in range(0, whole, LANES):
        for tree in range(trees):
            add_lanes(np.int64(sums.ctypes.data) + 4 * lane, start + nodes[tree] + lane)
    flat = leaves.ravel()
    for component in range(whole, components):
        for tree in range(trees):
            sums[component] += flat[nodes[tree] + np.uint32(component)]
    for index in range(basis.shape[1]):
        output[index] = 0
    for component in range(components):
        weight = np.float32(sums[component])
        for index in range(basis.shape[1]):
            output[index] += weight * basis[component, index]


@kernel
def advance(forests: Forests, mean: Shape, tile: Array, gain: float, shape: Shape, scratch: Scratch) -> None:
    """Move `shape` through the stages. Offsets and updates rotate with it, as if the tile were warped anew."""
    for stage in range(len(forests.anchors)):
        scale_rotation = scale_rotation_of(mean, shape)
        vote(forests, stage, tile, gain, shape, scale_rotation, scratch)
        rotation, update = np.complex64(scale_rotation), scratch.output
        for point in range(len(shape)):
            shape[point] += rotation * np.complex64(complex(update[2 * point], update[2 * point + 1]))


@kernel
def advance_all(forests: Forests, mean: Shape, tile: Array, gain: float, shapes: Shapes, scratch: Scratch) -> None:
    for shape in shapes:
        advance(forests, mean, tile, gain, shape, scratch)
