"""A track as the report and the review page show it: its facts, its curves and a picture of its face."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from vidalign.export.drawing import css_colour, track_colours
from vidalign.geometry.arrays import Array
from vidalign.measures import action_units
from vidalign.media.colour import Picture, scaling
from vidalign.store.arrays import Frames, Landmarks
from vidalign.store.people import Person

Item = dict[str, Any]  # as a page's script gets it
ACTION_UNITS = [column.name for column in action_units.MEASURE.columns]


def track_items(tracks: list[dict[str, Any]], people: Mapping[int, Person]) -> list[Item]:
    """For a video's rows of `tracks`."""
    colour_of = track_colours(people)
    return [
        {
            "id": track["track"],
            "person": people[track["track"]].id if track["track"] in people else None,
            "colour": css_colour(colour_of(track["track"])),
            "start": round(track["start_time"], 2),
            "end": round(track["end_time"], 2),
            "size": round(track["median_face_size"]),
            "mean": round(track["mean_confidence"], 2),
        }
        for track in tracks
    ]


def cut_times(frames: Frames) -> list[float]:
    return list(frames.time[1:][np.diff(frames.shot) > 0].round(3).tolist())


class TrackCurves:
    """A track's means over equal steps of time, and its clearest view, from its rows as they go by."""

    def __init__(self, action_units: bool = True) -> None:
        self._action_units = ACTION_UNITS if action_units else []
        self._sums: dict[str, Array] = {}
        self._counts: dict[str, Array] = {}  # of the values that are known
        self._first_step: int | None = None
        self._clearness = -np.inf
        self.clearest: Landmarks

    def add(self, rows: Landmarks, steps: Array) -> None:
        if self._first_step is None:
            self._first_step = int(steps[0])
        steps = steps - self._first_step
        series = {
            "confidence": 100 * rows.confidence,
            "speaking": 100 * rows.speaking,
            "mouth": 100 * rows.mouth_visible,
            "eyes": 100 * np.minimum(rows.left_eye_visible, rows.right_eye_visible),
            **{angle: getattr(rows, angle) for angle in ("yaw", "pitch", "roll", "gaze_yaw", "gaze_pitch")},
            **{unit: 100 * getattr(rows, unit) for unit in self._action_units},
        }
        for name, values in series.items():
            self._counts[name] = _grown(self._counts.get(name, np.zeros(0)), np.bincount(steps, ~np.isnan(values)))
            self._sums[name] = _grown(self._sums.get(name, np.zeros(0)), np.bincount(steps, np.nan_to_num(values)))
        clearness = clearness_of(rows)
        if clearness.max() > self._clearness:
            self._clearness, self.clearest = clearness.max(), rows[[int(clearness.argmax())]]

    def curves(self) -> Item:
        """From the track's first step on; null where it is absent. A curve without any value is left out."""
        curves: Item = {"step": self._first_step}
        for name, counts in self._counts.items():
            if counts.any():
                means = self._sums[name] / np.where(counts, counts, np.nan)
                curves[name] = [None if math.isnan(mean) else round(mean) for mean in means.tolist()]
        return curves


def clearness_of(rows: Landmarks) -> Array:
    """How well each row would do as its track's picture."""
    in_view = np.minimum.reduce([rows.mouth_visible, rows.left_eye_visible, rows.right_eye_visible])
    facing = np.cos(np.radians(np.nan_to_num(rows.yaw)))
    clearness = rows.confidence * rows.box[:, 2] ** 0.5 * facing * (np.nan_to_num(in_view, nan=1) + 0.01)
    return np.where(rows.source == "interpolated", 0, clearness)


def face_picture(picture: Picture, points: Array, stretch: tuple[float, float], side: int) -> tuple[Array, Array]:
    """A square BGR picture of the face that has these points, and where they lie in it."""
    points = (points + 0.5) * stretch - 0.5
    scale = side / (1.6 * max(1.0, np.ptp(points, axis=0).max()))
    shift = side * np.array([0.5, 0.56]) - scale * (points.min(axis=0) + points.max(axis=0)) / 2
    return picture.warp(np.column_stack([scale * np.eye(2), shift]) @ scaling(*stretch), side), points * scale + shift


def _grown(sums: Array, more: Array) -> Array:
    return np.pad(sums, (0, len(more) - len(sums))) + more
