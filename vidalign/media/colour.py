"""Colour pictures for exports, in the output coordinates that the tables use."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame

from vidalign.arrays import Array
from vidalign.frame import Geometry
from vidalign.media.reader import VideoReader

FINEST = 6  # samples a side that a shrunken pixel is averaged from


class Picture(NamedTuple):
    bgr: Array  # as stored
    geometry: Geometry

    @staticmethod
    def of(reader: VideoReader, frame: VideoFrame) -> "Picture":
        bgr = frame.to_ndarray(format="bgr24", threads=1)
        if frame.interlaced_frame:  # The top field alone, which is the one that was tracked.
            bgr = cv2.warpAffine(
                bgr[::2], np.diag([1.0, 2.0, 0.0])[:2], bgr.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )
        return Picture(bgr, reader.geometry_of(frame))

    def upright(self, size: tuple[int, int]) -> Array:
        """The whole picture at this width and height, to draw on."""
        image = np.array(self.geometry.orientation.apply(self.bgr), order="C")
        return image if image.shape[1::-1] == size else cv2.resize(image, size)

    def warp(self, matrix: Array, side: int, padding: int = 0) -> Array:
        """The square that a 2 x 3 matrix from output coordinates shows."""
        to_stored = self.geometry.to_stored @ scaling(*self.geometry.stretch) @ np.linalg.inv([*matrix, [0, 0, 1]])
        fineness = max(1, min(FINEST, round(math.sqrt(abs(np.linalg.det(to_stored[:, :2]))))))
        large = cv2.warpAffine(
            self.bgr, to_stored @ scaling(1 / fineness, 1 / fineness), (side * fineness,) * 2,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(padding,) * 3,
        )  # fmt: skip
        return large if fineness == 1 else cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA)


def scaling(x: float, y: float) -> Array:
    """The 3 x 3 matrix that moves pixel centres as resizing by these factors does."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
