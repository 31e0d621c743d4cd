"""Measures a clip while it is cut: how clear its mouth is, where its points lie, and its fingerprint."""

from pathlib import Path

import cv2
import numpy as np

from vidalign.export.crops.cutting import ClipFrame
from vidalign.export.crops.presets import LIP_READING_FACE, MOUTH
from vidalign.export.datasets.fingerprints import THUMBNAIL, Fingerprint
from vidalign.geometry.arrays import Array, Shape, similarity, to_xy
from vidalign.geometry.frame import stretched
from vidalign.media.colour import Picture, scaling

SECONDS_BETWEEN_LOOKS = 0.15
SIDE, LIPS = 64, np.s_[16:50, 8:56]  # of the patch that is judged, at the lip-reading presets' scale
ANCHORS = [33, 36, 39, 42, 45]


class ClipWatcher:
    def __init__(self) -> None:
        self._thumbnails: list[Array] = []
        self._frames: list[ClipFrame] = []
        self._sharpness: list[float] = []
        self._brightness: list[float] = []
        self._next_look = -np.inf

    def write(self, image: Array, frame: ClipFrame, picture: Picture) -> None:
        self._thumbnails.append(cv2.resize(image, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA))
        self._frames.append(frame)
        if frame.time >= self._next_look:
            self._next_look = frame.time + SECONDS_BETWEEN_LOOKS
            mouth = _mouth_of(picture, frame.shape)
            self._sharpness.append(sharpness(mouth))
            self._brightness.append(brightness(mouth))

    def save_points(self, path: Path) -> None:
        """(frames, 68, 2) float32, in the crop's pixels."""
        points = to_xy(np.array([frame.shape for frame in self._frames]))
        matrices = np.array([frame.matrix for frame in self._frames])
        with path.open("wb") as file:
            np.save(file, (points @ matrices[:, :, :2].mT + matrices[:, None, :, 2]).astype(np.float32))

    def scores(self) -> dict[str, float]:
        """Those that three quarters of the clip reach."""
        sharp, bright = np.quantile([self._sharpness, self._brightness], 0.25, axis=1).tolist()
        return {"sharpness": sharp, "brightness": bright}

    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(np.array(self._thumbnails), np.array([frame.duration for frame in self._frames]))


def sharpness(mouth: Array) -> float:
    """Fine edges over coarse ones, across or down, whichever is less: motion smears a picture one way."""
    fine, coarse = (cv2.GaussianBlur(mouth, (0, 0), sigma) for sigma in (0.8, 2.5))

    def edges(image: Array, axis: int) -> float:
        return cv2.norm(np.diff(image, axis=axis)[LIPS], cv2.NORM_L1) / image[LIPS].size

    return min(edges(fine - coarse, axis) / (edges(coarse, axis) + 0.1) for axis in (0, 1))


def brightness(mouth: Array) -> float:
    """The grey that the brightest tenth reaches, which depends less on skin and beard than the mean does."""
    greys = np.sort(mouth[LIPS], axis=None)
    return float(greys[-len(greys) // 10])


def _mouth_of(picture: Picture, shape: Shape) -> Array:
    """Grey float32, framed alike whatever the preset."""
    stretch = picture.geometry.stretch
    shape = stretched(shape, *stretch)
    (turn,), _ = similarity(shape[ANCHORS], LIP_READING_FACE[ANCHORS])
    shift = SIDE / 2 * (1 + 1j) - turn * shape[MOUTH].mean()
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.cvtColor(picture.warp(matrix @ scaling(*stretch), SIDE), cv2.COLOR_BGR2GRAY).astype(np.float32)
