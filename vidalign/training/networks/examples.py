"""What a network reads of a batch of tiles, as the aligner would read it."""

import numpy as np

from vidalign.align.forests import sample, scale_rotation_of
from vidalign.align.networks import ONE, level, read_form
from vidalign.align.planes import PLANES, add_edges
from vidalign.align.tile import TILE, contrast_gain
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.kernels.compiled import kernel


@kernel
def read_examples(
    tiles: Array, rows: Array, flips: Array, shapes: Shapes, mean: Shape, places: tuple[Array, ...], groups: int
) -> tuple[Array, Array, Array]:
    """The pixels, the form and the scale_rotation of each of the (rows, starts, points) shapes.

    `places` is a network's points, anchors, offsets and channels. Where a tile is flipped, its shapes already are.
    """
    points, anchors, offsets, channels = places
    count, starts = len(rows) * shapes.shape[1], shapes.shape[1]
    pixels, forms = np.empty((count, len(anchors)), np.float32), np.empty((count, 2 * len(points)), np.float32)
    values, form = np.empty(len(anchors), np.int16), np.empty(2 * len(points), np.int16)
    tile, poses = np.zeros((PLANES + 1, TILE, TILE), np.uint8), np.empty((count, 1), np.complex64)
    for number in range(len(rows)):
        for row in range(TILE):
            source, target = tiles[rows[number], row], tile[0, row]
            if flips[number]:
                for column in range(TILE):
                    target[column] = source[TILE - 1 - column]
            else:
                for column in range(TILE):
                    target[column] = source[column]
        add_edges(tile)
        gain = contrast_gain(tile[0])
        for start in range(starts):
            shape, example = shapes[number, start], number * starts + start
            poses[example, 0] = scale_rotation = scale_rotation_of(mean, shape)
            sample(tile, gain, shape, scale_rotation, anchors, offsets, channels, values)
            level(values, groups)
            read_form(mean, shape, scale_rotation, points, form)
            for pixel in range(len(values)):
                pixels[example, pixel] = np.float32(values[pixel]) * np.float32(1 / ONE)
            for index in range(len(form)):
                forms[example, index] = np.float32(form[index]) * np.float32(1 / ONE)
    return pixels, forms, poses
