"""What is measured on each face. The schema, the arrays and the CSV all follow from `MEASURES`."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from vidalign.geometry.arrays import Array, Shapes
from vidalign.measures import action_units, gaze, openness, pose, speaking, visibility
from vidalign.measures.declaration import (
    FitMeasure,
    Measure,
    OverTime,
    PictureMeasure,
    ReadFaces,
    ShapeMeasure,
    SoundMeasure,
)

if TYPE_CHECKING:
    from vidalign.align.aligner import Fit
    from vidalign.models.model import Model

MEASURES: tuple[Measure, ...] = (
    pose.MEASURE,
    openness.MEASURE,
    visibility.MEASURE,
    speaking.MEASURE,
    gaze.MEASURE,
    action_units.MEASURE,
)
COLUMNS = tuple(column for measure in MEASURES for column in measure.columns)
PHOTO_MEASURES = tuple(measure for measure in MEASURES if not isinstance(measure, SoundMeasure))
PHOTO_COLUMNS = tuple(column for measure in PHOTO_MEASURES for column in measure.columns)
SOUND_MEASURES = tuple(measure for measure in MEASURES if isinstance(measure, SoundMeasure))
INPUTS = tuple(name for measure in SOUND_MEASURES for name in measure.inputs)
TRACK_COLUMNS = tuple(name for measure in SOUND_MEASURES for name in measure.track_columns)
PICTURE_MEASURES = tuple(measure for measure in MEASURES if isinstance(measure, PictureMeasure))
POINT_COLUMNS = tuple(pair for measure in PICTURE_MEASURES for pair in measure.points)
_ENDS = [0, *accumulate(len(measure.close_ups) * measure.outputs for measure in PICTURE_MEASURES)]
# Where each network's outputs lie in a face's row of readings.
READINGS = {measure.name: slice(*_ENDS[number : number + 2]) for number, measure in enumerate(PICTURE_MEASURES)}
UNREAD = np.full(_ENDS[-1], np.nan, np.float32)
MODEL_PARTS = tuple(measure.part for measure in MEASURES if measure.part)


def measures_of(model: "Model") -> list[str]:
    """The names that a video's row records, so that what was never measured is not taken for "no"."""
    return [measure.name for measure in MEASURES if measure.is_possible(model)]


def measure_faces(
    model: "Model",
    shapes: Shapes,
    fits: Sequence["Fit"],
    readings: Array,
    seen: Array | None = None,
    over_time: OverTime = lambda values, smoothing: values,
    measures: Sequence[Measure] = MEASURES,
) -> dict[str, Array]:
    """Every column of the `measures`, rounded, and their inputs, with a row for each shape, its fit and its readings.

    `seen` is false for the rows that are interpolated, whose fit and readings are those of another frame.
    """
    values: dict[str, Array] = {}
    for measure in measures:
        if isinstance(measure, ShapeMeasure):
            computed = measure.compute(model, shapes)
        elif isinstance(measure, SoundMeasure):
            values.update(zip(measure.inputs, measure.compute(model, fits).T.astype(np.float32), strict=True))
            computed = np.full((len(shapes), len(measure.columns)), np.nan)
        elif isinstance(measure, PictureMeasure):
            outputs = readings[:, READINGS[measure.name]].reshape(len(shapes), len(measure.close_ups), measure.outputs)
            cut_at = np.array([fit.shape for fit in fits]).reshape(shapes.shape)
            computed = np.full((len(shapes), len(measure.columns)), np.nan)
            if measure.is_possible(model):
                computed = measure.compute(ReadFaces(shapes, cut_at, outputs, values, over_time))
        else:
            computed = measure.compute(model, fits)
        for column, series in zip(measure.columns, computed.T, strict=True):
            values[column.name] = column.rounded(series)
            if seen is not None and (column.visibility or isinstance(measure, FitMeasure)):
                values[column.name][~seen] = np.nan
        _hide_what_is_not_visible(values)
    return values


def _hide_what_is_not_visible(values: dict[str, Array]) -> None:
    for column in COLUMNS:
        if column.name in values and column.visibility in values:
            values[column.name][values[column.visibility] < 0.5] = np.nan
