"""The cascade of forests: trees on landmark-indexed pixel differences, as flat arrays that kernels walk."""

from typing import Any, NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.kernels.compiled import inner_kernel, lean_kernel
from vidalign.kernels.intrinsics import (
    CACHE_LINE,
    LANES,
    WORDS,
    array_at,
    least,
    most,
    pointer,
    prefetch,
    stack_words,
    sum_lanes,
    times,
)

DEPTH = 5
LEAVES = 1 << DEPTH
TREE_BYTES = 8 * LEAVES  # of its splits
TREES_AHEAD = 16  # that are prefetched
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
    places: Array  # of the leaves that were reached
    sums: Array
    output: Array

    @staticmethod
    def fitting(*all_forests: Forests) -> "Scratch":
        return Scratch(
            values=np.zeros(max(forests.anchors.shape[1] for forests in all_forests), np.int16),
            places=np.zeros(max(forests.splits.shape[1] for forests in all_forests), np.uint32),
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


@lean_kernel
def scale_rotation_of(mean: Shape, shape: Shape) -> complex:
    """The rotation and scale that take the centred `mean` onto `shape`. An all-zero `mean` asks for none."""
    product, spread = 0j, 0.0
    for point in range(len(mean)):
        product += times(mean[point].conjugate(), shape[point])
        spread += mean[point].real * mean[point].real + mean[point].imag * mean[point].imag
    return complex(product.real / spread, product.imag / spread) if spread else 1 + 0j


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
    side, places = np.int32(tile.shape[1]), stack_words()
    centre, last, zero = np.float32(side / 2), np.float32(side - 1), np.float32(0)
    rotation, factor, flat = np.complex64(scale_rotation), np.int32(gain * 256), pointer(tile.ctypes.data, np.uint8)
    for first in range(0, len(anchors), WORDS):
        count = least(WORDS, len(anchors) - first)
        for step in range(count):  # Apart from the loads, so that it runs in vector registers.
            pixel = np.uint64(first + step)
            point = shape[anchors[pixel]] + times(rotation, offsets[pixel])
            column = np.int32(least(most(point.real + centre, zero), last))
            row = np.int32(least(most(point.imag + centre, zero), last))
            places[step] = (channels[pixel] * side + row) * side + column
        for step in range(count):
            out[np.uint64(first + step)] = (flat[places[step]] * factor) >> 8


@inner_kernel
def walk(values: Array, splits: int, trees: int, leaves: int, leaf_size: int, places: Array) -> None:
    """Leave in `places` how far each tree's leaf lies after the address `leaves`.

    Four trees go down together, so that none waits for its loads. Meanwhile the next trees and the leaves that were
    reached come into the cache, which decoding a frame has emptied.
    """
    for a in range(0, trees, 4):
        b, c, d = least(a + 1, trees - 1), least(a + 2, trees - 1), least(a + 3, trees - 1)
        for line in range(0, 4 * TREE_BYTES, CACHE_LINE):
            prefetch(splits + (a + TREES_AHEAD) * TREE_BYTES + line)
        in_a = in_b = in_c = in_d = np.int64(1)
        for _ in range(DEPTH):
            in_a, in_b = _child(values, splits, a, in_a), _child(values, splits, b, in_b)
            in_c, in_d = _child(values, splits, c, in_c), _child(values, splits, d, in_d)
        for tree, node in (a, in_a), (b, in_b), (c, in_c), (d, in_d):
            place = ((tree - 1) * LEAVES + node) * leaf_size
            places[np.uint64(tree)] = place
            prefetch(leaves + place)


@inner_kernel
def _child(values: Array, splits: int, tree: int, node: int) -> int:
    split = pointer(splits + tree * TREE_BYTES + node * (TREE_BYTES // LEAVES), np.int16)
    return 2 * node + (values[np.uint16(split[0])] - values[np.uint16(split[1])] > split[2])


@inner_kernel
def _add_up(leaves: int, places: Array, trees: int, components: int, sums: Array) -> None:
    whole = components - components % LANES
    for lane in range(0, whole, LANES):
        sum_lanes(np.int64(sums.ctypes.data) + 4 * lane, leaves + lane, pointer(places.ctypes.data, np.uint32), trees)
    for component in range(whole, components):
        total, values = 0, pointer(leaves + component, np.int8)
        for tree in range(trees):
            total += values[places[tree]]
        sums[component] = total


@lean_kernel
def run_stages(stages: Array, mean: Shape, tile: Array, gain: float, shapes: Shapes, scratch: Any) -> None:
    """Move shapes through rows of a `StageTable`. Offsets and updates rotate with a shape, as if its tile did.

    A classifier's stage moves nothing, and leaves its logits in `scratch.output`.
    """
    values, places, sums, output = scratch
    update = pointer(output.ctypes.data, np.complex64)
    for number in range(len(stages)):
        stage = stages[number]
        pixels, trees, components, outputs = stage[0], stage[1], stage[2], stage[3]
        anchors = array_at(stage[4], np.uint16, (pixels,))
        offsets = array_at(stage[5], np.complex64, (pixels,))
        channels = array_at(stage[6], np.uint8, (pixels,))
        splits, leaves, basis = stage[7], stage[8], pointer(stage[9], np.float32)
        for which in range(len(shapes)):  # The inner loop, so that a stage stays in the cache.
            shape = shapes[which]
            scale_rotation = scale_rotation_of(mean, shape)
            sample(tile, gain, shape, scale_rotation, anchors, offsets, channels, values)
            walk(values, splits, trees, leaves, components, places)
            _add_up(leaves, places, trees, components, sums)
            for index in range(outputs):
                output[index] = 0
            for component in range(components):
                weight = np.float32(sums[component])
                for index in range(outputs):
                    output[index] += weight * basis[component * outputs + index]
            if outputs == 2 * len(shape):
                for point in range(len(shape)):
                    shape[point] += times(update[point], scale_rotation)
