"""Turns tracks into rows, once nothing that is still to come can change them."""

from typing import NamedTuple

import numpy as np

from vidalign.arrays import Array, Shapes, to_xy
from vidalign.frame import Geometry
from vidalign.measures import COLUMNS, measure_faces
from vidalign.models.model import Model
from vidalign.settings import Settings
from vidalign.track.smoothing import SUPPORT, Smoother
from vidalign.track.tracks import Source, Track

LONGEST_FILL = 0.4  # seconds between two sightings, up to which the frames between them are interpolated
FILL_CONFIDENCE = 0.5  # an interpolated row's share of the lower confidence at its ends


class FrameInfo(NamedTuple):
    """What is kept of a frame."""

    position: int  # among the frames that this tracker was given
    number: int  # in the source
    time: float
    pts: int | None
    shot: int
    corrupt: bool
    geometry: Geometry


class Rows(NamedTuple):
    """Faces in frames, a column each."""

    frame: Array  # the source's numbers
    track: Array
    points: Array  # (rows, points, 2) in output coordinates
    confidence: Array
    source: Array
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


class Finisher:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._most = model, settings.max_faces
        self._smoother = Smoother(model.cascade.mean, model.markup) if settings.smooth else None
        self._ids = 0
        self.dropped_faces = False

    def rows(self, tracks: list[Track], moments: list[FrameInfo], wanted: slice) -> Rows:
        """The rows of `moments[wanted]`. The other moments are context."""
        times, offset = np.array([moment.time for moment in moments]), moments[0].position
        start, stop, _ = wanted.indices(len(moments))
        first, last = np.searchsorted(
            times, [times[start] - SUPPORT - LONGEST_FILL, times[stop - 1] + SUPPORT + LONGEST_FILL]
        )
        faces, parts = np.zeros(len(moments), int), [self._no_rows()]
        for track in sorted(tracks, key=lambda track: (track.first.number, track.first.centre.real)):
            numbers = [number for number in range(offset + first, offset + last) if number in track.sightings]
            if not numbers:
                continue
            at, shapes, confidence, source = self._series(track, np.array(numbers) - offset, offset, times)
            keep = (at >= start) & (at < stop)
            for row in np.flatnonzero(keep & (source == Source.INTERPOLATED)):
                keep[row] = not _covered(complex(shapes[row].mean()), int(at[row] + offset), tracks)
            if self._most is not None and (crowded := keep & (faces[at] >= self._most)).any():
                keep, self.dropped_faces = keep & ~crowded, True
            if keep.any():
                faces[at[keep]] += 1
                if track.id is None:
                    track.id, self._ids = self._ids, self._ids + 1
                shapes, at = shapes[keep], at[keep]
                points = _in_output(shapes, [moments[index].geometry for index in at])
                ids = np.full(len(at), track.id)
                ends = np.searchsorted(numbers, at + offset, "right") - 1, np.searchsorted(numbers, at + offset)
                fits = [track.sightings[number].fit for number in numbers]
                measures = measure_faces(self._model, shapes, fits, ends)
                frames = np.array([moments[index].number for index in at])
                parts.append(Rows(frames, ids, points, confidence[keep], source[keep], measures))
        return Rows.joined(parts)

    def _series(self, track: Track, seen: Array, offset: int, times: Array) -> tuple[Array, Shapes, Array, Array]:
        """A track's places in `times`, shapes, confidences and sources: smoothed, and with short gaps filled."""
        sightings = [track.sightings[number] for number in (seen + offset).tolist()]
        shapes = np.array([s.fit.shape if s.refined is None else s.refined for s in sightings])
        confidence = np.array([s.fit.confidence for s in sightings], np.float32)
        source = np.array([s.source for s in sightings], np.int8)
        if self._smoother:
            shapes = self._smoother(times[seen], shapes, confidence)
        if seen[-1] - seen[0] + 1 == len(seen):
            return seen, shapes, confidence, source
        at = np.arange(seen[0], seen[-1] + 1)
        before, after = np.searchsorted(seen, at, "right") - 1, np.searchsorted(seen, at)
        gap = times[seen[after]] - times[seen[before]]
        at, before, after, gap = (column[gap <= LONGEST_FILL + 1e-6] for column in (at, before, after, gap))
        share, filled = (times[at] - times[seen[before]]) / np.maximum(gap, 1e-9), gap > 0
        return (
            at,
            shapes[before] + (shapes[after] - shapes[before]) * share[:, None].astype(np.float32),
            np.where(filled, FILL_CONFIDENCE * np.minimum(confidence[before], confidence[after]), confidence[before]),
            np.where(filled, np.int8(Source.INTERPOLATED), source[before]),
        )

    def _no_rows(self) -> Rows:
        whole, real = np.zeros(0, np.int64), np.zeros(0, np.float32)
        points = real.reshape(0, self._model.markup.points, 2)
        return Rows(whole, whole, points, real, np.zeros(0, np.int8), {column.name: real for column in COLUMNS})


def _covered(centre: complex, number: int, tracks: list[Track]) -> bool:
    """Whether another face is in this place in this frame, so that a filled row would sit on it."""
    others = (track.sightings.get(number) for track in tracks)
    return any(other is not None and abs(other.centre - centre) < 0.5 * other.size for other in others)


def _in_output(shapes: Shapes, geometries: list[Geometry]) -> Array:
    for geometry in set(geometries):
        chosen = [other is geometry for other in geometries]
        shapes[chosen] = geometry.to_output(shapes[chosen])
    return to_xy(shapes)
