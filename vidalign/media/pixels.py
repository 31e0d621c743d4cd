"""A decoded picture's luma and orientation."""

import re
from typing import cast

import cv2
import numpy as np
from av import VideoFrame

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Orientation

# By name: "8 bits, luma first" also describes palettes and packed YUV.
PLANAR = re.compile(r"(?:yuv[aj]?4\d\dp|gray|nv(?:12|21|16|24)$)(?:(9|10|12|14|16)le)?")
FULL_RANGE = 2
UNSPECIFIED = 2  # as a colour tag
CONVERTIBLE_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)  # RGB, BT.709, unspecified, FCC, BT.601 twice, SMPTE 240M, BT.2020


def converted(picture: VideoFrame, pixel_format: str) -> VideoFrame:
    """FFmpeg refuses a picture for a rare colour tag, so such a picture is converted as if it had none."""
    if picture.colorspace not in CONVERTIBLE_MATRICES:
        picture.colorspace = UNSPECIFIED
    picture.color_trc = picture.color_primaries = UNSPECIFIED
    return picture.reformat(format=pixel_format, threads=1)


def luma_of(picture: VideoFrame) -> tuple[Grey, bool]:
    """The luma plane, a view where it can be, and whether its range is full."""
    name = picture.format.name
    planar = PLANAR.fullmatch(name)
    if planar is None:
        return _plane(converted(picture, "gray"), np.uint8), True
    full = picture.color_range == FULL_RANGE or name.startswith(("yuvj", "gray"))
    if planar[1] is None:
        return _plane(picture, np.uint8), full
    return cv2.convertScaleAbs(_plane(picture, np.uint16), alpha=2.0 ** (8 - int(planar[1]))), full


def _plane(picture: VideoFrame, kind: type) -> Array:
    plane = picture.planes[0]
    if plane.line_size < 0:  # Rows stored from the bottom up.
        return converted(picture, "gray").to_ndarray().astype(kind)
    return np.frombuffer(cast(bytes, plane), kind).reshape(plane.height, -1)[:, : plane.width]


def orientation_of(picture: VideoFrame) -> Orientation:
    """From the display matrix, since `rotation` hides mirrors."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, c, d = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)
