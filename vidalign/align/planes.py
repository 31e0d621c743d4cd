"""The planes of a tile that trees read: grey, the strength of edges across and down, and optionally Gabor responses."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from vidalign.align.tile import contrast_gain
from vidalign.geometry.arrays import Array, Grey
from vidalign.kernels.compiled import inner_kernel, lean_kernel
from vidalign.kernels.intrinsics import least, pointer

PLANES = 3
GABOR_PLANES = PLANES + 32


@lean_kernel
def add_edges(tile: Array) -> None:
    """Fill planes 1 and 2 from plane 0; the last plane is working room.

    A jaw may be lighter or darker than what is behind it, so edge strength tells a tree more than a difference does.
    The plane is treated as one long row, which vectorises; only the border is affected.
    """
    side, start = tile.shape[1], np.int64(tile.ctypes.data)
    size = side * side
    grey, room = pointer(start, np.uint8), pointer(start + (len(tile) - 1) * size, np.uint8)
    for plane in range(1, PLANES):
        edges, across = pointer(start + plane * size, np.uint8), 1 if plane == 1 else side
        _sobel(grey, across, side // across, edges, size)
        _blur(edges, np.int64(1), room, size)
        _blur(room, side, edges, size)


@inner_kernel
def _sobel(grey: Any, across: int, along: int, out: Any, size: int) -> None:
    edge = across + along
    for i in range(edge):
        out[i] = out[size - 1 - i] = 0
    for i in range(size - 2 * edge):
        near = np.int16(grey[i] + 2 * grey[i + along] + grey[i + 2 * along])
        far = np.int16(grey[i + 2 * across] + 2 * grey[i + 2 * across + along] + grey[i + 2 * edge])
        out[i + edge] = least(np.int16(abs(np.int16(near - far)) >> 1), np.int16(255))


@inner_kernel
def _blur(plane: Any, step: int, out: Any, size: int) -> None:
    for i in range(2 * step):
        out[i] = out[size - 1 - i] = 0
    for i in range(size - 4 * step):
        middle = plane[i + step] + plane[i + 2 * step] + plane[i + 3 * step]
        out[i + 2 * step] = np.uint16(plane[i] + 2 * middle + plane[i + 4 * step] + 4) >> 3


def add_gabor(tile: Array) -> None:
    """Fill the 32 planes after the edges with the response magnitudes at four scales and eight directions."""
    spectrum = cv2.dft(tile[0].astype(np.float32), flags=cv2.DFT_COMPLEX_OUTPUT)
    for plane, passband in enumerate(_gabor_bank(tile.shape[1]), PLANES):
        response = cv2.idft(spectrum * passband, flags=cv2.DFT_SCALE).view(np.complex64)[..., 0]
        tile[plane] = cv2.convertScaleAbs(np.abs(response), alpha=6)


@cache
def _gabor_bank(side: int) -> Array:
    steps = np.fft.fftfreq(side)
    frequencies = steps[None] + 1j * steps[:, None]
    centres = np.outer(1 / np.array([4, 6, 10, 16]), np.exp(1j * np.pi * np.arange(8) / 8)).reshape(-1, 1, 1)
    bank = np.exp(-0.5 * np.abs((frequencies - centres) / (0.3 * centres)) ** 2) * (frequencies != 0)
    return np.repeat(bank[..., None], 2, axis=-1).astype(np.float32)


def empty_tile(planes: int, side: int) -> Array:
    return np.zeros((planes + 1, side, side), np.uint8)


def tile_of(grey: Grey, planes: int = PLANES) -> tuple[Array, float]:
    """A grey tile's planes, and its contrast gain."""
    tile = empty_tile(planes, len(grey))
    tile[0] = grey
    return tile, fill_planes(tile)


def fill_planes(tile: Array) -> float:
    """From the grey one. Gives the contrast gain."""
    add_edges(tile)
    if len(tile) > GABOR_PLANES:
        add_gabor(tile)
    return contrast_gain(tile[0])
