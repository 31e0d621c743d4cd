"""How far the eyes and the mouth of an iBUG shape are open."""

from typing import TYPE_CHECKING

import numpy as np

from vidalign.geometry.arrays import Array, Shapes
from vidalign.measures.declaration import Column, ShapeMeasure

if TYPE_CHECKING:
    from vidalign.models.model import Model

# Upper points, lower points and the two corners. The person's left eye is on the picture's right.
OPENINGS = (([43, 44], [47, 46], 42, 45), ([37, 38], [41, 40], 36, 39), ([61, 62, 63], [67, 66, 65], 48, 54))


def openness(model: "Model", shapes: Shapes) -> Array:
    return gaps_over_widths(shapes) if model.markup.is_ibug else np.full((len(shapes), len(OPENINGS)), np.nan)


def gaps_over_widths(shapes: Shapes) -> Array:
    """(n, 3) for the left eye, the right eye and the mouth."""
    columns = []
    for upper, lower, left, right in OPENINGS:
        gap = (shapes[:, lower] - shapes[:, upper]).mean(axis=1)
        width = shapes[:, right] - shapes[:, left]
        columns.append(np.maximum(0, (gap * width.conj()).imag) / (np.abs(width) ** 2 + 1e-6))
    return np.column_stack(columns)


MEASURE = ShapeMeasure(
    "openness",
    (
        Column("left_eye_open", 1024, visibility="left_eye_visible"),
        Column("right_eye_open", 1024, visibility="right_eye_visible"),
        Column("mouth_open", 1024, visibility="mouth_visible"),
    ),
    openness,
    is_possible=lambda model: model.markup.is_ibug,
)
