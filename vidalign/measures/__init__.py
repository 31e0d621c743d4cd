"""What is measured on each face. The schema, the arrays and the CSV all follow from `MEASURES`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vidalign.geometry.arrays import Array, Shapes
from vidalign.measures import openness, pose, speaking, visibility
from vidalign.measures.declaration import FitMeasure, ShapeMeasure, SoundMeasure

if TYPE_CHECKING:
    from vidalign.align.aligner import Fit
    from vidalign.models.model import Model

MEASURES: tuple[ShapeMeasure | FitMeasure | SoundMeasure, ...] = (
    pose.MEASURE,
    openness.MEASURE,
    visibility.MEASURE,
    speaking.MEASURE,
)
COLUMNS = tuple(column for measure in MEASURES for column in measure.columns)
PHOTO_MEASURES = tuple(measure for measure in MEASURES if not isinstance(measure, SoundMeasure))
PHOTO_COLUMNS = tuple(column for measure in PHOTO_MEASURES for column in measure.columns)
SOUND_MEASURES = tuple(measure for measure in MEASURES if isinstance(measure, SoundMeasure))
INPUTS = tuple(name for measure in SOUND_MEASURES for name in measure.inputs)
TRACK_COLUMNS = tuple(name for measure in SOUND_MEASURES for name in measure.track_columns)
MODEL_PARTS = tuple(measure.part for measure in MEASURES if measure.part)


def measures_of(model: "Model") -> list[str]:
    """The names that a video's row records, so that what was never measured is not taken for "no"."""
    return [measure.name for measure in MEASURES if measure.is_possible(model)]


def measure_faces(
    model: "Model",
    shapes: Shapes,
    fits: Sequence["Fit"],
    seen: Array | None = None,
    measures: Sequence[ShapeMeasure | FitMeasure | SoundMeasure] = MEASURES,
) -> dict[str, Array]:
    """Every column of the `measures`, rounded, and their inputs, with a row for each shape and its fit.

    `seen` is false for the rows that are interpolated, whose fit is that of another frame.
    """
    values: dict[str, Array] = {}
    for measure in measures:
        if isinstance(measure, ShapeMeasure):
            computed = measure.compute(model, shapes)
        elif isinstance(measure, SoundMeasure):
            values.update(zip(measure.inputs, measure.compute(model, fits).T.astype(np.float32), strict=True))
            computed = np.full((len(shapes), len(measure.columns)), np.nan)
        else:
            computed = measure.compute(model, fits)
        for column, series in zip(measure.columns, computed.T, strict=True):
            values[column.name] = column.rounded(series)
            if seen is not None and (column.visibility or isinstance(measure, FitMeasure)):
                values[column.name][~seen] = np.nan
    for column in (column for measure in measures for column in measure.columns):
        if column.visibility is not None:
            values[column.name][values[column.visibility] < 0.5] = np.nan
    return values
