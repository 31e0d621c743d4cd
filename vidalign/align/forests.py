"""The cascade of forests: trees on landmark-indexed pixel differences, as flat arrays that kernels walk."""

from typing import Any, NamedTuple

import numpy as np

from vidalign.align.intrinsics import CACHE_LINE, LANES, WORDS, array_at, pointer, prefetch, stack_words, sum_lanes
from vidalign.arrays import Array, Shape, Shapes
from vidalign.compiled import inner_kernel, lean_kernel

DEPTH = 5
LEAVES = 1 << DEPTH
DTYPES = np.uint16, np.complex64, np.uint8, np.int16, np.int8, np.float32  # of the arrays of `Forests`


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
    """Working memory, so that a kernel allocates nothing for a face. Kernels take it as a plain tuple."""

    values: Array
    nodes: Array
    sums: Array
    output: Array

    @staticmethod
    def fitting(*all_forests: Forests) -> "Scratch":
        return Scratch(
            values=np.zeros(max(forests.anchors.shape[1] for forests in all_forests), np.int16),
            nodes=np.zeros(max(forests.splits.shape[1] for forests in all_forests), np.uint32),
            sums=np.zeros(max(forests.basis.shape[1] for forests in all_forests), np.int32),
            output=np.zeros(max(forests.basis.shape[2] for forests in all_forests), np.float32),
        )


class StageTable:
    """Forests as kernels take them: a row of sizes and addresses for each stage.

    numba unpacks every array of an argument at each call, and compiles the code to do so for each kernel. One table
    costs a fraction of the forty arrays of a cascade.
    """

    def __init__(self, *all_forests: Forests) -> None:
        self._arrays = [[*map(np.ascontiguousarray, forests, DTYPES)] for forests in all_forests]  # kept alive
        rows = []
        for arrays in self._arrays:
            anchors, _, _, splits, _, basis = arrays
            sizes = anchors.shape[1], splits.shape[1], *basis.shape[1:]
            starts = [(array.ctypes.data, array[:1].nbytes) for array in arrays]
            rows += [(*sizes, *(start + stage * step for start, step in starts)) for stage in range(len(anchors))]
        self.rows = np.array(rows, np.int64).reshape(-1, 10)
        self.ends = np.cumsum([forests.stages for forests in all_forests])  # of each one's rows


def advance(forests: Forests, mean: Shape, tile: Array, gain: float, shape: Shape, scratch: Scratch | None) -> None:
    advance_all(forests, mean, tile, gain, shape[None], scratch)


def advance_all(
    forests: Forests, mean: Shape, tile: Array, gain: float, shapes: Shapes, scratch: Scratch | None
) -> None:
    table = StageTable(forests)
    run_stages(table.rows, mean, tile, gain, shapes, tuple(scratch or Scratch.fitting(forests)))


@lean_kernel
def scale_rotation_of(mean: Shape, shape: Shape) -> complex:
    """The rotation and scale that take the centred `mean` onto `shape`. An all-zero `mean` asks for none."""
    product, spread = 0j, 0.0
    for point in range(len(mean)):
        product += mean[point].conjugate() * shape[point]
        spread += mean[point].real * mean[point].real + mean[point].imag * mean[point].imag
    return product * (1 / spread) if spread else 1 + 0j


@lean_kernel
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
    _sample(tile, gain, shape, scale_rotation, anchors, offsets, channels, out, np.int64(tile.ctypes.data))


@inner_kernel
def _sample(
    tile: Array,
    gain: float,
    shape: Shape,
    scale_rotation: complex,
    anchors: Array,
    offsets: Array,
    channels: Array,
    out: Array,
    needed_next: int,
) -> None:
    """Meanwhile, what lies at the address `needed_next` comes into the cache, which decoding a frame has emptied."""
    side, places = np.int32(tile.shape[1]), stack_words()
    centre, last, zero = np.float32(side / 2), np.float32(side - 1), np.float32(0)
    rotation, factor, flat = np.complex64(scale_rotation), np.int32(gain * 256), pointer(tile.ctypes.data, np.uint8)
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
            prefetch(needed_next + CACHE_LINE * (first + step))
            out[np.uint64(first + step)] = (flat[places[step]] * factor) >> 8


@lean_kernel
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


@inner_kernel
def vote(stage: Array, tile: Array, gain: float, shape: Shape, scale_rotation: complex, scratch: Any) -> None:
    """Leave the output of a `StageTable`'s row in `scratch.output`."""
    values, nodes, sums, output = scratch
    pixels, trees, components, outputs = stage[0], stage[1], stage[2], stage[3]
    anchors = array_at(stage[4], np.uint16, (pixels,))
    offsets = array_at(stage[5], np.complex64, (pixels,))
    channels = array_at(stage[6], np.uint8, (pixels,))
    splits = array_at(stage[7], np.int16, (trees, LEAVES, 4))
    leaves, basis = stage[8], pointer(stage[9], np.float32)
    _sample(tile, gain, shape, scale_rotation, anchors, offsets, channels, values, stage[7])
    walk(values, splits, nodes)
    # Ask for all of the leaves before waiting for any.
    for tree in range(trees):
        nodes[tree] = ((tree - 1) * LEAVES + nodes[tree]) * components
        prefetch(leaves + nodes[tree])
    whole = components - components % LANES
    for lane in range(0, whole, LANES):
        sum_lanes(np.int64(sums.ctypes.data) + 4 * lane, leaves + lane, pointer(nodes.ctypes.data, np.uint32), trees)
    for component in range(whole, components):
        total, lane_values = 0, pointer(leaves + component, np.int8)
        for tree in range(trees):
            total += lane_values[nodes[tree]]
        sums[component] = total
    for index in range(outputs):
        output[index] = 0
    for component in range(components):
        weight = np.float32(sums[component])
        for index in range(outputs):
            output[index] += weight * basis[component * outputs + index]


@lean_kernel
def run_stages(stages: Array, mean: Shape, tile: Array, gain: float, shapes: Shapes, scratch: Any) -> None:
    """Move shapes through rows of a `StageTable`. Offsets and updates rotate with a shape, as if its tile did."""
    update = pointer(scratch[3].ctypes.data, np.complex64)
    for stage in range(len(stages)):
        for number in range(len(shapes)):  # The inner loop, so that a stage stays in the cache.
            shape = shapes[number]
            scale_rotation = scale_rotation_of(mean, shape)
            vote(stages[stage], tile, gain, shape, scale_rotation, scratch)
            for point in range(len(shape)):
                shape[point] += np.complex64(scale_rotation) * update[point]
