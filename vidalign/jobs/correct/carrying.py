"""Carries the moves of one frame's points to its neighbours, in the face's own coordinates."""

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
    """
    scale_rotation, shift = similarity(mean, shapes)
    moves = (given - shapes[0]) / scale_rotation[0]
    lengths = np.abs(moves)
    pooling = np.exp(-0.5 * (np.abs(mean[:, None] - mean) / NEIGHBOURS) ** 2) * lengths[:, None] + 1e-12
    pooling /= pooling.sum(axis=0)
    forms = (shapes - shift) / scale_rotation
    tiles = (
        cut(frame, complex(a[0]), complex(b[0]), SIDE)
        for frame, a, b in zip(frames, scale_rotation, shift, strict=True)
    )
    wanted = _patches(next(tiles), forms[:1] + moves)
    shares = np.ones((len(shapes), len(mean)))
    for row, tile in enumerate(tiles, 1):
        differences = np.abs(_patches(tile, forms[row] + SHARES[:, None] * moves) - wanted).mean(axis=2) @ pooling
        fitting = np.where(
            differences.min(axis=0) < CLEARLY_BETTER * differences[0], SHARES[differences.argmin(axis=0)], 1
        )
        jump = np.abs((shapes[row] - shapes[row - 1]) / scale_rotation[row]) @ pooling / (lengths @ pooling + 1e-6)
        shares[row] = fitting.clip(shares[row - 1] - MAX_FALL - jump, shares[row - 1])
    return (shapes + fading[:, None] * shares * moves * scale_rotation).astype(np.complex64)


def _patches(tile: Array, forms: Shapes) -> Array:
    """(shapes, points, pixels), whatever the light."""
    places = (forms[..., None] + PATCH + (SIDE - 1) / 2 * (1 + 1j)).reshape(-1, len(PATCH)).astype(np.complex64)
    smooth = cv2.GaussianBlur(tile.astype(np.float32), (0, 0), 1.0)
    pixels = cv2.remap(smooth, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    pixels = pixels.reshape(*forms.shape, len(PATCH))
    return (pixels - pixels.mean(axis=2, keepdims=True)) / (smooth[40:-40, 40:-40].std() + 1)
