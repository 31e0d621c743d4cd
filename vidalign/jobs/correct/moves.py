"""Repeats the moves of one frame's points in other frames, in the face's own coordinates, as far as they fit."""

import cv2
import numpy as np

from vidalign.align.tile import cut
from vidalign.geometry.arrays import Array, Shape, Shapes, similarity
from vidalign.geometry.frame import Frame

SIDE = 160  # of the tile in which the points' surroundings are compared
PATCH = (np.arange(-3, 4) + 1j * np.arange(-3, 4)[:, None]).ravel() * 1.5  # tile pixels around a point
SHARES = np.linspace(1, 0, 5)  # of the moves, that are tried in each frame
NEIGHBOURS = 10.0  # tile pixels within which points are judged together
CLEARLY_BETTER = 0.6  # the ratio of two differences in the pixels, under which a smaller share is taken
MAX_FALL = 0.1  # of the share from one frame to the next, unless the tracked points themselves jump


def carried(mean: Shape, frames: list[Frame], shapes: Shapes, given: Shape, fading: Array) -> Shapes:
    """The first of the shapes becomes `given`. The others lead away from it, and move by their `fading` share of that.

    They move less from where the pixels show that they are already right, as after a slip of a few frames.
    A last one whose share is 0 has been corrected too, so what is right lies between the two.
    """
    scale_rotation, shift = similarity(mean, shapes)
    forms, moves = (shapes - shift) / scale_rotation, (given - shapes[0]) / scale_rotation[0]
    pooling = np.exp(-0.5 * (np.abs(mean[:, None] - mean) / NEIGHBOURS) ** 2) * np.abs(moves)[:, None] + 1e-12
    pooling /= pooling.sum(axis=0)

    def patches(row: int, shares: Array) -> Array:
        tile = cut(frames[row], complex(scale_rotation[row, 0]), complex(shift[row, 0]), SIDE)
        return _patches(tile, forms[row] + shares[:, None] * moves)

    first, last = patches(0, np.ones(1)), patches(-1, np.zeros(1))
    shares = np.ones(shapes.shape)
    for row in range(1, len(shapes)):
        whole = fading[row] if fading[-1] == 0 else 1.0
        differences = np.abs(patches(row, whole * SHARES) - whole * first - (1 - whole) * last).mean(axis=2) @ pooling
        is_clear = differences.min(axis=0) < CLEARLY_BETTER * differences[0]
        fitting = np.where(is_clear, SHARES[differences.argmin(axis=0)], 1)
        jump = np.abs((shapes[row] - shapes[row - 1]) / scale_rotation[row]) @ pooling / (abs(moves) @ pooling + 1e-6)
        shares[row] = fitting.clip(shares[row - 1] - MAX_FALL - jump, shares[row - 1])
    return (shapes + fading[:, None] * shares * moves * scale_rotation).astype(np.complex64)


def _patches(tile: Array, forms: Shapes) -> Array:
    """(shapes, points, pixels), whatever the light."""
    places = (forms[..., None] + PATCH + (SIDE - 1) / 2 * (1 + 1j)).reshape(-1, len(PATCH)).astype(np.complex64)
    smooth = cv2.GaussianBlur(tile.astype(np.float32), (0, 0), 1.0)
    pixels = cv2.remap(smooth, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    pixels = pixels.reshape(*forms.shape, len(PATCH))
    return (pixels - pixels.mean(axis=2, keepdims=True)) / (smooth[40:-40, 40:-40].std() + 1)
