"""Small level pictures of parts of an iBUG face, which a measure's network reads.

They are laid out in millimetres of an average adult's face, so they do not depend on a model's mean shape.
"""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shapes
from vidalign.geometry.markup import IBUG

RIGHT_CORNERS, LEFT_CORNERS, UPPER_LIP = (36, 39), (42, 45), (48, 51, 54)
EYE_TO_EYE, EYES_TO_MOUTH = 63.0, 68.0  # mm


def _mean_of(points: tuple[int, ...]) -> Array:
    return np.bincount(points, minlength=IBUG.points) / len(points)


# A shape times these weights is one millimetre to the face's right. The mouth keeps it from vanishing in profile.
MILLIMETRE = (
    (_mean_of(LEFT_CORNERS) - _mean_of(RIGHT_CORNERS)) / EYE_TO_EYE
    - 1j * (_mean_of(UPPER_LIP) - _mean_of(RIGHT_CORNERS + LEFT_CORNERS)) / EYES_TO_MOUTH
) / 2


def weighed(shapes: Shapes, weights: Array) -> Array:
    """Without BLAS, whose rounding of one shape's sum depends on the others in the batch."""
    return (shapes * weights).sum(axis=-1)


def millimetre_of(shapes: Shapes) -> Array:
    """Its length is the pixels to a millimetre, and its angle the face's tilt."""
    return weighed(shapes, MILLIMETRE)


class CloseUp(NamedTuple):
    around: tuple[int, ...]  # the points at whose mean it is centred,
    drop: float  # or so many millimetres below
    height: int
    width: int
    step: float  # millimetres to a pixel
    mirrored: bool = False  # for the network, so that one network reads both eyes

    @property
    def centre(self) -> Array:
        """As weights of a shape's points."""
        return _mean_of(self.around) + 1j * self.drop * MILLIMETRE

    def from_frame(self, points: Array, shapes: Shapes) -> Array:
        """(shapes, n) points as millimetres from the centre, the way round that the network sees them."""
        local = (points - weighed(shapes, self.centre)[:, None]) / millimetre_of(shapes)[:, None]
        return -local.conj() if self.mirrored else local

    def to_frame(self, local: Array, shapes: Shapes) -> Array:
        straight = -local.conj() if self.mirrored else local
        return straight * millimetre_of(shapes)[:, None] + weighed(shapes, self.centre)[:, None]

    def network_inputs(self, pictures: Array, shapes: Shapes) -> tuple[Array, Array]:
        """The pictures as they were cut, and the *form*: x and y of each point, in millimetres from the centre."""
        if self.mirrored:
            pictures, points = pictures[..., ::-1], shapes[:, list(IBUG.mirror)]
        else:
            points = shapes
        return pictures, np.ascontiguousarray(self.from_frame(points, shapes), np.complex64).view(np.float32)
