"""The probability that the mouth and each eye are in view."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.measures.declaration import Column, FitMeasure

if TYPE_CHECKING:
    from vidalign.align.aligner import Fit
    from vidalign.models.model import Model

PARTS = "mouth", "left_eye", "right_eye"


def visibility(model: "Model", fits: Sequence["Fit"]) -> Array:
    return np.array([fit.visibility for fit in fits]).reshape(len(fits), len(PARTS))


MEASURE = FitMeasure(
    "visibility",
    tuple(Column(f"{part}_visible", 256) for part in PARTS),
    visibility,
    is_possible=lambda model: not np.isnan(model.cascade.visibility_forest.bias).any(),
)
