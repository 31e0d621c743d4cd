"""Small networks that move the lips after the forests. They read landmark-indexed pixels, as the trees do.

A tree sees five pixel pairs and does not know the shape that it moves, so it cannot tell one edge of an open mouth from
another. A network sees the whole mouth and its present form, and its answer changes smoothly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.align.forests import sample, scale_rotation_of
from vidalign.geometry.arrays import Array, Shape
from vidalign.kernels.compiled import inner_kernel, lean_kernel
from vidalign.kernels.intrinsics import LANES, array_at, least, most, pointer, times
from vidalign.kernels.products import weigh_pairs

LAYERS = 4
ONE = 256  # in the fixed point of what passes between layers
LARGEST = 32767  # of those numbers
FORM_UNIT = 2.0  # tile pixels by which a point lies off the mean shape's, for an input of one
FLATTEST = 5  # grey levels that are added to a group's contrast, so that noise is not scaled up
HEAD, LAYER_FIELDS = 6, 5  # columns of a table's row: before those of the layers, and for each layer


class Layer(NamedTuple):
    """Each group of the first layer reads its own pixels. A later one reads the layer before, and may go on to read
    the *form*: where the network's points lie against the mean shape's."""

    weights: Array  # (groups, blocks, pairs of inputs, 32, 2) int8; a block has 32 outputs
    terms: Array  # (groups, blocks, 2, 32) float32: each output's scale, then its bias


class Network(NamedTuple):
    points: Array  # (n,) uint16: the landmarks that it moves
    anchors: Array  # (pixels,) as in `Forests`. The first half of each group's pixels are grey.
    offsets: Array
    channels: Array
    layers: tuple[Layer, ...]


def table_of(networks: Sequence[Network]) -> Array:
    """As kernels take them: a row of sizes and addresses for each. The networks must be kept while it is used."""
    rows = []
    for network in networks:
        rows += [len(network.points), len(network.anchors)]
        rows += [array.ctypes.data for array in network[:4]]
        for weights, terms in network.layers:
            rows += [*weights.shape[:3], weights.ctypes.data, terms.ctypes.data]
    return np.array(rows, np.int64).reshape(-1, HEAD + LAYERS * LAYER_FIELDS)


def room_for(networks: Sequence[Network]) -> Array:
    """Working memory: a layer's inputs, its outputs, the form, and one block's sums."""
    sizes = [
        max(len(network.anchors), layer.terms.size) + 2 * len(network.points)
        for network in networks
        for layer in network.layers
    ]
    return np.zeros((4, max(sizes, default=1)), np.int16)


@lean_kernel
def level(values: Array, groups: int) -> None:
    """Take each group's light and contrast out of its pixels, in place, and bring them to the fixed point."""
    size = len(values) // groups
    for group in range(groups):
        own, total, spread = pointer(np.int64(values.ctypes.data) + 2 * group * size, np.int16), 0, 0
        for pixel in range(size // 2):
            total += own[pixel]
        light = np.int16(total // (size // 2))
        for pixel in range(size // 2):
            own[pixel] -= light
        for pixel in range(size):
            spread += abs(own[pixel])
        factor = np.float32(ONE * size / (spread + FLATTEST * size))
        for pixel in range(size):
            own[pixel] = np.int32(np.float32(own[pixel]) * factor)


@lean_kernel
def read_form(mean: Shape, shape: Shape, scale_rotation: complex, points: Array, form: Array) -> None:
    centre = 0j
    for point in range(len(shape)):
        centre += shape[point]
    centre = times(centre, 1 / len(shape) + 0j)
    size = scale_rotation.real * scale_rotation.real + scale_rotation.imag * scale_rotation.imag + 1e-18
    inverse = complex(scale_rotation.real / size, -scale_rotation.imag / size)
    for number in range(len(points)):
        apart = times(shape[points[number]] - centre, inverse) - mean[points[number]]
        form[2 * number] = np.int32(least(most(apart.real * (ONE / FORM_UNIT), -LARGEST), LARGEST))
        form[2 * number + 1] = np.int32(least(most(apart.imag * (ONE / FORM_UNIT), -LARGEST), LARGEST))


@inner_kernel
def _run_layer(fields: Array, inputs: int, sums: int, outputs: int, is_last: bool) -> None:
    """From one address to another. The last layer gives float32, and the others int16 that are never negative."""
    groups, blocks, pairs, weights, terms = fields[0], fields[1], fields[2], fields[3], fields[4]
    for number in range(groups * blocks):
        weigh_pairs(sums, weights + number * pairs * 2 * LANES, inputs + number // blocks * 4 * pairs, pairs)
        whole, own = pointer(sums, np.int32), pointer(terms + number * 8 * LANES, np.float32)
        exact, rounded = (
            pointer(outputs + number * 4 * LANES, np.float32),
            pointer(outputs + number * 2 * LANES, np.int16),
        )
        if is_last:
            for lane in range(LANES):
                exact[lane] = np.float32(whole[lane]) * own[lane] + own[LANES + lane]
        else:
            for lane in range(LANES):
                value = np.float32(whole[lane]) * own[lane] + own[LANES + lane]
                rounded[lane] = np.int32(least(most(value, np.float32(0)), np.float32(LARGEST)))


@lean_kernel
def run_networks(table: Array, mean: Shape, tile: Array, gain: float, shape: Shape, room: Array) -> None:
    """Move a shape through rows of a table, in place."""
    for number in range(len(table)):
        row, form = table[number], room[2]
        count, pixels = row[0], row[1]
        points, anchors = array_at(row[2], np.uint16, (count,)), array_at(row[3], np.uint16, (pixels,))
        offsets, channels = array_at(row[4], np.complex64, (pixels,)), array_at(row[5], np.uint8, (pixels,))
        scale_rotation = scale_rotation_of(mean, shape)
        sample(tile, gain, shape, scale_rotation, anchors, offsets, channels, room[0])
        level(room[0, :pixels], row[HEAD])
        read_form(mean, shape, scale_rotation, points, form)
        for layer in range(LAYERS):
            fields, outputs = row[HEAD + layer * LAYER_FIELDS :], room[1 - layer % 2]
            inputs, sums = np.int64(room[layer % 2].ctypes.data), np.int64(room[3].ctypes.data)
            _run_layer(fields, inputs, sums, np.int64(outputs.ctypes.data), layer == LAYERS - 1)
            if layer < LAYERS - 1:
                after = outputs[fields[0] * fields[1] * LANES :]
                for index in range(2 * count):
                    after[index] = form[index]
        update = pointer(room[LAYERS % 2].ctypes.data, np.float32)
        for index in range(count):
            shape[points[index]] += times(complex(update[2 * index], update[2 * index + 1]), scale_rotation)
