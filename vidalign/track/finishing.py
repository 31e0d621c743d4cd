"""Turns tracks into rows, once nothing that is still to come can change them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import PIXEL_STEPS, Array, Shapes, rounded, to_xy
from vidalign.geometry.frame import Geometry
from vidalign.measures import COLUMNS, INPUTS, POINT_COLUMNS, UNREAD, measure_faces
from vidalign.models.model import Model
from vidalign.track.smoothing import SUPPORT_SECONDS, Smoother, smooth_values
from vidalign.track.tracklets import FoundBy, Sighting, Track, Tracklet

MAX_FILL_SECONDS = 0.4  # between two sightings, up to which the frames between them are interpolated
FILL_CONFIDENCE = 0.5  # an interpolated row's share of the lower confidence at its ends
CONTEXT_SECONDS = SUPPORT_SECONDS + MAX_FILL_SECONDS  # on each side of a row, that shape it


class FrameInfo(NamedTuple):
    """What is kept of a frame."""

    position: int  # among the frames that this tracker was given
    number: int  # in the source
    time: float
    pts: int | None
    shot: int
    begins_anew: bool  # after a cut, a dissolve or a jump in time, which no track crosses
    corrupt: bool
    geometry: Geometry


class Rows(NamedTuple):
    """Faces in frames, a column each."""

    frame: Array  # the source's numbers
    track: Array
    points: Array  # (rows, points, 2) in output coordinates
    confidence: Array
    source: Array  # codes of `FoundBy`
    measures: dict[str, Array]  # by column, NaN where unknown

    @staticmethod
    def joined(parts: "list[Rows]") -> "Rows":
        """All the rows, by frame and track."""
        frame = np.concatenate([part.frame for part in parts])
        track = np.concatenate([part.track for part in parts])
        order = np.lexsort((track, frame))
        return Rows(
            frame=frame[order],
            track=track[order],
            points=np.concatenate([part.points for part in parts])[order],
            confidence=np.concatenate([part.confidence for part in parts])[order],
            source=np.concatenate([part.source for part in parts])[order],
            measures={
                name: np.concatenate([part.measures[name] for part in parts])[order] for name in parts[0].measures
            },
        )


class Finished(NamedTuple):
    """Consecutive frames, and their faces by frame and track."""

    frames: list[FrameInfo]
    durations: Array
    rows: Rows


class Series(NamedTuple):
    """One track's rows, smoothed and with short gaps filled."""

    indices: Array  # into the frames at hand
    before: Array  # the index of the sighting before the row,
    after: Array  # and after it: the same one, unless the row is interpolated
    shapes: Shapes
    confidence: Array
    found_by: Array

    def take(self, which: Array) -> "Series":
        return Series(*(column[which] for column in self))


class Finisher:
    def __init__(self, model: Model, smooth: bool, max_faces: int) -> None:
        self._model = model
        self._max_faces = max_faces
        self._smoother = Smoother(model.cascade.mean, model.markup) if smooth else None
        self._next_id = 0
        self.left_out_faces = False  # for want of room under `max_faces`

    def rows(self, tracks: dict[Track, list[Tracklet]], frames: list[FrameInfo], start: int, stop: int) -> Rows:
        """The rows of `frames[start:stop]`. The other frames are context. `tracks` are in the order of appearance."""
        times, offset = np.array([frame.time for frame in frames]), frames[0].position
        since, until = max(times[0], times[start] - CONTEXT_SECONDS), times[stop - 1] + CONTEXT_SECONDS
        tracklets = [tracklet for own in tracks.values() for tracklet in own]
        face_counts = np.zeros(len(frames), int)
        parts = [self._no_rows()]
        for track in sorted(tracks, key=lambda track: np.inf if track.id is None else track.id):
            near = (one.sightings[one.index_at(since) : one.index_at(until)] for one in tracks[track])
            by_position = {seen.position: seen for some in near for seen in some}  # Where two overlap, the later.
            sightings = [by_position[position] for position in sorted(by_position)]
            if not sightings:
                continue
            whole = self._series(sightings, offset, times)
            series = whole.take((whole.indices >= start) & (whole.indices < stop))
            series = _without_fills_on_other_faces(series, offset, tracklets)
            has_room = face_counts[series.indices] < self._max_faces
            if not has_room.all():
                self.left_out_faces = True
                series = series.take(has_room)
            if len(series.indices):
                face_counts[series.indices] += 1
                rows = np.searchsorted(whole.indices, series.indices)
                measures = {name: values[rows] for name, values in self._measures(sightings, whole, times).items()}
                parts.append(self._rows_of(track, series, measures, frames))
        return Rows.joined(parts)

    def _series(self, sightings: list[Sighting], offset: int, times: Array) -> Series:
        sighted = np.array([seen.position for seen in sightings]) - offset
        shapes = np.array([seen.fit.shape if seen.refined is None else seen.refined for seen in sightings])
        confidence = np.array([seen.fit.confidence for seen in sightings], np.float32)
        found_by = np.array([seen.found_by for seen in sightings], np.int8)
        if self._smoother:
            shapes = self._smoother(
                times[sighted], shapes, confidence, np.array([not seen.is_blend for seen in sightings])
            )
        shapes = self._model.corrected(shapes)

        indices = np.arange(sighted[0], sighted[-1] + 1)
        before = np.searchsorted(sighted, indices, "right") - 1
        after = np.searchsorted(sighted, indices)
        series = Series(indices, before, after, shapes[before], confidence[before], found_by[before])
        gaps = times[sighted[after]] - times[sighted[before]]
        filled = before != after
        if filled.any():
            left, right = before[filled], after[filled]
            share = (times[indices[filled]] - times[sighted[left]]) / np.maximum(gaps[filled], 1e-9)
            series.shapes[filled] += (shapes[right] - shapes[left]) * share[:, None]
            series.confidence[filled] = FILL_CONFIDENCE * np.minimum(confidence[left], confidence[right])
            series.found_by[filled] = FoundBy.INTERPOLATED
        return series.take(gaps <= MAX_FILL_SECONDS + 1e-6)

    def _measures(self, sightings: list[Sighting], series: Series, times: Array) -> dict[str, Array]:
        own = [sightings[index] for index in series.before]
        readings = np.array([UNREAD if seen.readings is None else seen.readings for seen in own])
        fits, is_seen = [seen.fit for seen in own], series.before == series.after
        if self._smoother is None:
            return measure_faces(self._model, series.shapes, fits, readings, is_seen)
        return measure_faces(
            self._model, series.shapes, fits, readings, is_seen, partial(smooth_values, times[series.indices])
        )

    def _rows_of(self, track: Track, series: Series, measures: dict[str, Array], frames: list[FrameInfo]) -> Rows:
        if track.id is None:
            track.id = self._next_id
            self._next_id += 1
        own_frames = [frames[index] for index in series.indices]
        points, measures = in_output(series.shapes, measures, [frame.geometry for frame in own_frames])
        return Rows(
            frame=np.array([frame.number for frame in own_frames]),
            track=np.full(len(own_frames), track.id),
            points=points,
            confidence=series.confidence,
            source=series.found_by,
            measures=measures,
        )

    def _no_rows(self) -> Rows:
        integers, floats = np.zeros(0, np.int64), np.zeros(0, np.float32)
        return Rows(
            frame=integers,
            track=integers,
            points=floats.reshape(0, self._model.markup.points, 2),
            confidence=floats,
            source=np.zeros(0, np.int8),
            measures=dict.fromkeys([*(column.name for column in COLUMNS), *INPUTS], floats),
        )


def _without_fills_on_other_faces(series: Series, offset: int, tracklets: list[Tracklet]) -> Series:
    keep = np.ones(len(series.indices), bool)
    for row in np.flatnonzero(series.found_by == FoundBy.INTERPOLATED):
        centre = complex(series.shapes[row].mean())
        others = (tracklet.at(int(series.indices[row]) + offset) for tracklet in tracklets)
        keep[row] = not any(other and abs(other.centre - centre) < 0.5 * other.size for other in others)
    return series.take(keep)


def in_output(shapes: Shapes, measures: dict[str, Array], geometries: list[Geometry]) -> tuple[Array, dict[str, Array]]:
    """The shapes as (rows, points, 2), and the measures, with every place in the picture in output coordinates."""
    places = np.column_stack([shapes, *(measures[x] + 1j * measures[y] for x, y in POINT_COLUMNS)])
    for geometry in set(geometries):
        chosen = [other is geometry for other in geometries]
        places[chosen] = geometry.to_output(places[chosen])
    points, others = np.split(to_xy(places), [shapes.shape[1]], axis=1)
    names = [name for pair in POINT_COLUMNS for name in pair]
    moved = dict(zip(names, rounded(others, PIXEL_STEPS).reshape(len(shapes), len(names)).T, strict=True))
    return points, measures | moved
