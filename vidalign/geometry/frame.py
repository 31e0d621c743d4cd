"""A picture as the decoder stores it, and how to read it upright.

There are three sets of coordinates, each in 0-based pixel centres. *Stored* ones index the luma plane. *Square* ones
are upright with square pixels: all alignment happens there. *Output* ones are upright in the file's own pixels.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey


class Orientation(NamedTuple):
    """Stored to upright: swap the axes first, then flip."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, image: Array) -> Array:
        turned = image.swapaxes(0, 1) if self.transpose else image
        return turned[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


@dataclass(frozen=True, eq=False)
class Geometry:
    """What the frames of a video share until its size changes."""

    orientation: Orientation
    width: float  # in square pixels
    height: float
    output_size: tuple[int, int]  # width and height of the first frame, upright
    to_stored: Array  # (2, 3) from square coordinates

    @staticmethod
    def of(
        stored: tuple[int, ...], orientation: Orientation, pixel_aspect: float = 1.0, first: "Geometry | None" = None
    ) -> "Geometry":
        """The geometry of a (rows, columns) plane. Frames of a later size are scaled to the height of the `first`."""
        rows, columns = stored
        width, height = columns * max(pixel_aspect, 1.0), rows / min(pixel_aspect, 1.0)
        if orientation.transpose:
            width, height, columns, rows = height, width, rows, columns
        if first is not None:
            width, height = width * first.height / height, first.height
        output_size = first.output_size if first else (columns, rows)
        return Geometry(orientation, width, height, output_size, _to_stored(stored, orientation, width, height))

    @property
    def stretch(self) -> tuple[float, float]:
        """Square pixels to an output pixel, in x and y."""
        return self.width / self.output_size[0], self.height / self.output_size[1]

    def to_output(self, points: Array) -> Array:
        x, y = self.stretch
        return points if x == y == 1 else stretched(points, 1 / x, 1 / y)


def stretched(points: Array, x: float, y: float) -> Array:
    """Where pixel centres go when their picture is resized by these factors."""
    return ((points.real + 0.5) * x - 0.5 + 1j * ((points.imag + 0.5) * y - 0.5)).astype(np.complex64)


def _to_stored(stored: tuple[int, ...], orientation: Orientation, width: float, height: float) -> Array:
    rows, columns = stored[::-1] if orientation.transpose else stored
    matrix = np.zeros((2, 3))
    for axis, (pixels, length, flip) in enumerate([(columns, width, orientation[1]), (rows, height, orientation[2])]):
        scale = pixels / length
        start = scale / 2 - 0.5
        matrix[axis, axis], matrix[axis, 2] = (-scale, pixels - 1 - start) if flip else (scale, start)
    return matrix[::-1].copy() if orientation.transpose else matrix


class Frame(NamedTuple):
    luma: Grey  # may be a view of the decoder's reference frame: writing to it corrupts later frames
    geometry: Geometry
    full_range: bool = True  # 0-255; otherwise 16-235
    time: float = 0.0  # seconds from the video's first frame
    pts: int | None = None
    corrupt: bool = False
    number: int = 0  # among all the frames of its source, even where only some of them are tracked

    @staticmethod
    def of(image: Grey, time: float = 0.0, number: int = 0) -> "Frame":
        """An upright, full-range picture with square pixels."""
        return Frame(np.ascontiguousarray(image), Geometry.of(image.shape, Orientation()), time=time, number=number)

    def mirrored(self) -> "Frame":
        """The picture reflected about x = 0, for warps to read."""
        return self._replace(geometry=replace(self.geometry, to_stored=self.geometry.to_stored * [-1, 1, 1]))

    def upright(self, scale: float) -> Grey:
        """A small copy, upright and in the frame's own range, with about `scale` pixels to a square pixel."""
        size = max(1, round(self.geometry.width * scale)), max(1, round(self.geometry.height * scale))
        orientation = self.geometry.orientation
        return np.ascontiguousarray(orientation.apply(shrink(self.luma, size[::-1] if orientation.transpose else size)))


def shrink(image: Array, size: tuple[int, ...]) -> Array:
    """Resize to (width, height) without aliasing, by halving first: far faster than a general area filter."""
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
