"""Colour pictures for exports, in the output coordinates that the tables use."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame

from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Geometry
from vidalign.media import hdr
from vidalign.media.pixels import converted

MOST_SAMPLES = 6  # a side, that a shrunken pixel is averaged from


class Picture(NamedTuple):
    bgr: Array  # as stored: uint8, or uint16 in HDR
    geometry: Geometry
    hdr_transfer: int | None = None  # Only what is cut from the picture is tone-mapped, which is far less work.

    @staticmethod
    def of(frame: VideoFrame, geometry: Geometry, window: tuple[slice, slice] = np.s_[:, :]) -> "Picture":
        transfer = frame.color_trc if frame.color_trc in hdr.TRANSFERS else None
        bgr = converted(frame, "bgr24" if transfer is None else "bgr48le").to_ndarray()[window]
        if frame.interlaced_frame:  # The top field alone, which is the one that was tracked.
            doubling = np.diag([1.0, 2.0, 0.0])[:2]
            bgr = cv2.warpAffine(bgr[::2], doubling, bgr.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        return Picture(bgr, geometry, transfer)

    def upright(self, size: tuple[int, int]) -> Array:
        """The whole picture at this width and height, to draw on."""
        image = np.array(self.geometry.orientation.apply(self._for_display(self.bgr)), order="C")
        return image if image.shape[1::-1] == size else cv2.resize(image, size)

    def warp(self, matrix: Array, side: int, padding: int = 0) -> Array:
        """The square that a 2 x 3 matrix from output coordinates shows. `padding` is the grey outside the frame."""
        to_stored = self.geometry.to_stored @ scaling(*self.geometry.stretch) @ np.linalg.inv([*matrix, [0, 0, 1]])
        samples = max(1, min(MOST_SAMPLES, round(math.sqrt(abs(np.linalg.det(to_stored[:, :2]))))))
        if self.hdr_transfer is not None:
            padding = hdr.signal_of_grey(padding, self.hdr_transfer)
        image = cv2.warpAffine(
            self.bgr,
            to_stored @ scaling(1 / samples, 1 / samples),
            (side * samples, side * samples),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(padding, padding, padding),
        )
        if samples > 1:
            image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        return self._for_display(image)

    def _for_display(self, image: Array) -> Array:
        return image if self.hdr_transfer is None else hdr.tone_mapped(image, self.hdr_transfer)


def scaling(x: float, y: float) -> Array:
    """The 3 x 3 matrix that moves pixel centres as resizing by these factors does."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
