"""Where each consumer's crop lies on a face: from a clip's shapes, in square pixels, to a similarity for each frame."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidalign.geometry.arrays import Array, Shape, Shapes, bounds, similarity
from vidalign.geometry.markup import ARCFACE, five_points

MOUTH = slice(48, 68)
# The points of a mean face that mouths are aligned by, sized and placed as on the lip-reading projects' 256 px canvas.
LIP_READING_FACE = np.zeros(68, np.complex64)
LIP_READING_FACE[[28, 33]] = 129.5 + 104.29j, 129.5 + 139.46j
LIP_READING_FACE[[36, 39, 42, 45]] = 92.5 + 94j, 113.99 + 95.53j, 145.01 + 95.53j, 166.5 + 94j
LIP_READING_FACE[[48, 54]] = 107 + 157j, 152 + 157j
# How far a detector's box reaches above the brows, as a share of the landmarks' height. It is the median over 228
# frontal faces with WIDER FACE's human boxes, which SyncNet's detector was trained to give. The other sides agree.
FOREHEAD = 0.35
STEADYING_FRAMES = 12  # on each side of a frame, beyond which no preset looks


class Preset(NamedTuple):
    place: Callable[[Shapes, Shape], tuple[Array, Array]]  # shapes and the mean face, to an (n, 1) similarity
    side: int
    fps: float | None = 25.0  # None keeps the source's own frames
    sound: bool = True
    padding: int = 0
    ibug: bool = True


def _window_means(shapes: Shapes, first: Array, stop: Array) -> Shapes:
    sums = np.cumsum(np.concatenate([shapes[:1] * 0, shapes]), axis=0, dtype=complex)
    return (sums[stop] - sums[first]) / (stop - first)[:, None]


def _on_mouth(steady: Shapes, mouths: Shapes, face: Shape, anchors: list[int]) -> tuple[Array, Array]:
    scale_rotation, _ = similarity(steady[:, anchors], face[anchors])
    return scale_rotation, 48 + 48j - scale_rotation * mouths[:, MOUTH].mean(axis=1, keepdims=True)


def _auto_avsr(shapes: Shapes, face: Shape) -> tuple[Array, Array]:
    at = np.arange(len(shapes))
    reach = np.minimum(6, np.minimum(at, at[::-1]))
    steady = _window_means(shapes, at - reach, at + reach + 1)
    steady += (shapes - steady).mean(axis=1, keepdims=True)
    return _on_mouth(steady, steady, face, [28, 33, 36, 39, 42, 45, 48, 54])


def _av_hubert(shapes: Shapes, face: Shape) -> tuple[Array, Array]:
    stop = np.minimum(np.arange(len(shapes)) + 12, len(shapes))
    return _on_mouth(_window_means(shapes, np.maximum(0, stop - 12), stop), shapes, face, [33, 36, 39, 42, 45])


def _syncnet(shapes: Shapes, _: Shape) -> tuple[Array, Array]:
    left, top, width, height = bounds(shapes).T
    top, height = top - FOREHEAD * height, (1 + FOREHEAD) * height
    series = np.pad([left + width / 2, top + height / 2, np.maximum(width, height) / 2], ((0, 0), (6, 6)), "edge")
    x, y, half = np.median(sliding_window_view(series, 13, axis=1), axis=-1)[..., None]
    scale = 224 / (2.8 * half)
    return scale + 0j, -scale * (x - 1.4 * half + 1j * (y - half)) - (0.5 + 0.5j)


def _arcface(shapes: Shapes, _: Shape) -> tuple[Array, Array]:
    return similarity(five_points(shapes), ARCFACE)


PRESETS = {
    "auto-avsr": Preset(_auto_avsr, 96),
    "av-hubert": Preset(_av_hubert, 96),
    "syncnet": Preset(_syncnet, 224, padding=110, ibug=False),
    "arcface": Preset(_arcface, 112, fps=None, sound=False),
}
