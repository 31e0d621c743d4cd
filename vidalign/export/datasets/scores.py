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
        self._looks: list[tuple[float, float, float]] = []
        self._next_look = -np.inf

    def write(self, image: Array, frame: ClipFrame, picture: Picture) -> None:
        self._thumbnails.append(cv2.resize(image, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA))
        self._frames.append(frame)
        if frame.time >= self._next_look:
            self._next_look = frame.time + SECONDS_BETWEEN_LOOKS
            mouth = _mouth_of(picture, frame.shape)
            self._looks.append((sharpness(mouth), brightness(mouth), detail(mouth)))

    def save_points(self, path: Path) -> None:
        """(frames, 68, 2) float32, in the crop's pixels."""
        points = to_xy(np.array([frame.shape for frame in self._frames]))
        matrices = np.array([frame.matrix for frame in self._frames])
        with path.open("wb") as file:
            np.save(file, (points @ matrices[:, :, :2].mT + matrices[:, None, :, 2]).astype(np.float32))

    def scores(self) -> dict[str, float]:
        """The sharpness and brightness that three quarters of the clip reach, and its mean detail."""
        sharp, bright, _ = np.quantile(self._looks, 0.25, axis=0).tolist()
        return {"sharpness": sharp, "brightness": bright, "detail": float(np.mean(self._looks, axis=0)[2])}

    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(np.array(self._thumbnails), np.array([frame.duration for frame in self._frames]))


def sharpness(mouth: Array) -> float:
    """How fast edges turn, over how steep they are; across or down, whichever is less, since motion smears one way."""
    smooth = cv2.GaussianBlur(mouth, (0, 0), 1.0)  # keeps noise out

    def strength(order: int, axis: int) -> float:
        return cv2.norm(np.diff(smooth, order, axis)[LIPS]) / np.sqrt(smooth[LIPS].size)

    return min(strength(2, axis) / (strength(1, axis) + 0.1) for axis in (0, 1))


def brightness(mouth: Array) -> float:
    """The grey that the brightest tenth reaches, which depends less on skin and beard than the mean does."""
    greys = np.sort(mouth[LIPS], axis=None)
    return float(greys[-len(greys) // 10])


def detail(mouth: Array) -> float:
    """Contrast at the scale of lips and teeth. It ranks copies of one picture: unlike sharpness, blocks add none."""
    return float((cv2.GaussianBlur(mouth, (0, 0), 1.5) - cv2.GaussianBlur(mouth, (0, 0), 3.0))[4:-4, 4:-4].std())


def _mouth_of(picture: Picture, shape: Shape) -> Array:
    """Grey float32, framed alike whatever the preset."""
    stretch = picture.geometry.stretch
    shape = stretched(shape, *stretch)
    (turn,), _ = similarity(shape[ANCHORS], LIP_READING_FACE[ANCHORS])
    shift = SIDE / 2 * (1 + 1j) - turn * shape[MOUTH].mean()
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.cvtColor(picture.warp(matrix @ scaling(*stretch), SIDE), cv2.COLOR_BGR2GRAY).astype(np.float32)
