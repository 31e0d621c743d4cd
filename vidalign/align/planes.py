"""The planes of a tile that trees read: grey, the strength of edges across and down, and optionally Gabor responses."""

from functools import cache

import cv2
import numpy as np

from vidalign.align.tile import contrast_gain
from vidalign.arrays import Array, Grey
from vidalign.compiled import kernel

PLANES = 3
GABOR_PLANES = PLANES + 32


@kernel
def add_edges(tile: Array) -> None:
    """Fill planes 1 and 2 from plane 0; the last plane is working room.

    A jaw may be lighter or darker than what is behind it, so edge strength tells a tree more than a difference does.
    The plane is treated as one long row, which vectorises; only the border is affected.
    """
    side = tile.shape[1]
    flat = tile.reshape((len(tile), side * side))
    for plane, across, along in ((1, 1, side), (2, side, 1)):
        _sobel(flat[0], across, along, flat[plane])
        _blur(flat[plane], 1, flat[-1])
        _blur(flat[-1], side, flat[plane])


@kernel
def _sobel(grey: Array, across: int, along: int, out: Array) -> None:
    edge = across + along
    a, b, c = grey[0:], grey[along:], grey[2 * along :]
    d, e, f = grey[2 * across :], grey[2 * across + along :], grey[2 * edge :]
    out[:edge], out[-edge:] = 0, 0
    inner = out[edge:-edge]
    for i in range(len(inner)):
        change = np.int16(np.int16(a[i] + 2 * b[i] + c[i]) - np.int16(d[i] + 2 * e[i] + f[i]))
        inner[i] = min(np.int16(abs(change) >> 1), np.int16(255))


@kernel
def _blur(plane: Array, step: int, out: Array) -> None:
    a, b, c, d, e = plane[0:], plane[step:], plane[2 * step :], plane[3 * step :], plane[4 * step :]
    out[: 2 * step], out[-2 * step :] = 0, 0
    inner = out[2 * step : -2 * step]
    for i in range(len(inner)):
        inner[i] = np.uint16(a[i] + 2 * (b[i] + c[i] + d[i]) + e[i] + 4) >> 3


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
    add_edges(tile)
    if planes == GABOR_PLANES:
        add_gabor(tile)
    return tile, contrast_gain(tile[0])
