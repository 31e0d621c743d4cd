"""Makes rows of `landmarks` for shapes that a correction has placed or moved."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from vidalign.align.aligner import Fit
from vidalign.geometry.arrays import PIXEL_STEPS, Array, Shapes, rounded
from vidalign.geometry.frame import Frame, Geometry
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.measures import COLUMNS, MEASURES, measure_faces
from vidalign.measures.reading import PictureReader
from vidalign.models.model import Model
from vidalign.store.measured import unrecorded_measures
from vidalign.store.rows import CONFIDENCE_STEPS, face_columns
from vidalign.track.finishing import in_output
from vidalign.track.smoothing import smooth_values


class NewRows:
    """Takes one track's fits in any order, while their frames are at hand."""

    def __init__(self, video: EditedVideo, model: Model, smooth: bool) -> None:
        self._video, self._model, self._smooth = video, model, smooth
        self._reader = PictureReader(model)
        self._added: dict[int, tuple[Fit, Geometry]] = {}

    def add(self, index: int, frame: Frame, fit: Fit) -> None:
        self._reader.add(frame, fit.shape)
        self._added[index] = fit, frame.geometry

    @property
    def indices(self) -> Array:
        return np.array(sorted(self._added))

    @property
    def fits(self) -> list[Fit]:
        return [self._added[index][0] for index in sorted(self._added)]

    def table(self, track: int, shapes: Shapes, sources: Sequence[str], kept: dict[str, Array]) -> pa.Table:
        """All in the order of the frames. `kept` are the columns that the points do not change."""
        video, indices, fits = self._video, self.indices, self.fits
        times, readings = video.frames.time[indices], self._reader.take()[np.argsort(list(self._added))]
        over_time = partial(smooth_values, times) if self._smooth else lambda values, smoothing: values
        is_seen = np.array(sources) != "interpolated"
        measured = measure_faces(self._model, shapes, fits, readings, is_seen, over_time)
        points, measured = in_output(shapes, measured, [self._added[index][1] for index in indices])
        measured |= kept | {name: np.full(len(indices), np.nan) for name in _never_measured(video)}
        columns: dict[str, Any] = {
            "video": [video.info["video"]] * len(indices),
            "frame": video.frames.frame[indices],
            "time": times,
            "track": np.full(len(indices), track),
            "confidence": rounded(np.array([fit.confidence for fit in fits]), CONFIDENCE_STEPS),
            "source": list(sources),
            **face_columns(rounded(points, PIXEL_STEPS), {column.name: measured[column.name] for column in COLUMNS}),
        }
        return pa.table(columns, schema=video.landmarks.schema)


def _never_measured(video: EditedVideo) -> list[str]:
    """An earlier model tracked the video, and a few rows must not look as if it had these measures."""
    has_visibility = video.landmarks["mouth_visible"].null_count < len(video.landmarks)
    measures = video.info["measures"] or unrecorded_measures(has_visibility)
    return [column.name for measure in MEASURES if measure.name not in measures for column in measure.columns]
