"""What fine-tuning has learnt: how far to move each point that a model reports, given the shape that it found.

It is applied last. Finding, following and judging a face never see it, so they stay as good as they were.
"""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shape, Shapes, similarity
from vidalign.models.packing import Unpacker, pack

BANDWIDTH = 8.0  # tile pixels, as a root mean square over the points; a head that turns 35 degrees moves them so far
CENTRES = 200


class Correction(NamedTuple):
    """An offset for every face, plus more for those that resemble each centre. All are in tile coordinates."""

    mean: Shape
    centres: Shapes
    offset: Shape
    weights: Shapes  # a row for each centre

    @staticmethod
    def none(mean: Shape, pool: Shapes) -> "Correction":
        centres = pool[:CENTRES]
        return Correction(mean, centres, np.zeros_like(mean), np.zeros_like(centres))

    def applied(self, shapes: Shapes) -> Shapes:
        return (shapes + self._moves(shapes)).astype(np.complex64)

    def undone(self, corrected: Shapes) -> Shapes:
        """The moves change slowly with the shape, so two steps come close."""
        return (corrected - self._moves(corrected - self._moves(corrected))).astype(np.complex64)

    def resemblance(self, shapes: Shapes) -> Array:
        """(shapes, centres) from 0 to 1, whatever a shape's place, size and tilt."""
        scale_rotation, shift = similarity(self.mean, shapes)
        # In double precision, so that a face's points do not depend on the others in its batch.
        level = np.ascontiguousarray((shapes - shift) / scale_rotation, complex).view(float)
        centres = self.centres.astype(complex).view(float)
        squares = (level**2).sum(axis=1)[:, None] - 2 * level @ centres.T + (centres**2).sum(axis=1)
        return np.exp(-squares / (2 * len(self.mean) * BANDWIDTH**2))

    def _moves(self, shapes: Shapes) -> Shapes:
        scale_rotation, _ = similarity(self.mean, shapes)
        return scale_rotation * (self.offset + self.resemblance(shapes) @ self.weights)


def pack_correction(correction: Correction) -> bytes:
    return pack(correction._asdict())


def unpack_correction(data: bytes, points: int) -> Correction:
    take = Unpacker(data)
    return Correction(
        take("mean", np.complex64, points),
        take("centres", np.complex64, "centres", points),
        take("offset", np.complex64, points),
        take("weights", np.complex64, "centres", points),
    )
