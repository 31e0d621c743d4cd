"""What the report shows of one video: its tracks' pictures and curves, its cuts and its least confident moments."""

import base64
import math
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from vidalign.engine.units import Access, Context, Unit
from vidalign.errors import InputError
from vidalign.export.drawing import colour_of, draw_shape, hidden_parts
from vidalign.export.reports.totals import VideoTotals
from vidalign.geometry.arrays import Array
from vidalign.jobs.result_videos import VideoRows
from vidalign.media.colour import Picture, scaling
from vidalign.sources.source import Source
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person
from vidalign.store.result_video import ResultVideo, result_files

WORST = 4  # least confident moments, at least a second apart
Item = dict[str, Any]  # a track or a moment, as the page's script gets it


class Detail(NamedTuple):
    side: int  # of a picture
    steps: int  # of a curve
    worst_pictures: bool


class VideoWork(NamedTuple):
    rows: VideoRows
    people: dict[int, Person]  # by track


class Described(NamedTuple):
    item: Item
    totals: VideoTotals


class Thumbnail(NamedTuple):
    item: Item  # that gets the picture
    face: Landmarks  # one row
    shape_colour: tuple[int, ...] | None  # None draws no shape


class TrackCurves:
    """A track's means over equal steps of the video, and its clearest view, from its rows as they go by."""

    def __init__(self) -> None:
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
            "yaw": rows.yaw,
            "pitch": rows.pitch,
            "roll": rows.roll,
            "speaking": 100 * rows.speaking,
            "mouth": 100 * rows.mouth_visible,
            "eyes": 100 * np.minimum(rows.left_eye_visible, rows.right_eye_visible),
        }
        for name, values in series.items():
            self._counts[name] = _grown(self._counts.get(name, np.zeros(0)), np.bincount(steps, ~np.isnan(values)))
            self._sums[name] = _grown(self._sums.get(name, np.zeros(0)), np.bincount(steps, np.nan_to_num(values)))
        in_view = np.nan_to_num(np.minimum(series["mouth"], series["eyes"]), nan=100) + 1
        clearness = rows.confidence * rows.box[:, 2] ** 0.5 * np.cos(np.radians(np.nan_to_num(rows.yaw))) * in_view
        clearness[rows.source == "interpolated"] = 0
        if clearness.max() > self._clearness:
            self._clearness, self.clearest = clearness.max(), rows[[int(clearness.argmax())]]

    def curves(self) -> Item:
        """From the track's first step on; null where it is absent."""
        curves: Item = {"step": self._first_step}
        for name, sums in self._sums.items():
            means = sums / np.where(self._counts[name], self._counts[name], np.nan)
            curves[name] = (
                [None if math.isnan(mean) else round(mean) for mean in means.tolist()]
                if np.isfinite(means).any()
                else []
            )
        return curves


@dataclass(frozen=True)
class DescribeVideo:
    out: Source
    ibug: bool
    detail: Detail

    @property
    def access(self) -> Access:
        return Access(result_files(self.out))

    def __call__(self, unit: Unit[VideoWork], context: Context) -> Described:
        video = unit.work.rows.open(unit, context)
        frames, people = video.frames, unit.work.people
        totals = VideoTotals(people)
        start = float(frames.time[0]) if len(frames) else 0.0
        curves, least_confident = self._scan(video, start, totals)
        tracks, worst, thumbnails = [], [], []
        for track in video.tracks:
            tracks.append(_track_item(track, people) | curves[track["track"]].curves())
            thumbnails.append(Thumbnail(tracks[-1], curves[track["track"]].clearest, shape_colour=None))
        for row in range(len(least_confident)):
            worst.append(_moment_item(least_confident, row))
            if self.detail.worst_pictures:
                colour = colour_of(worst[-1]["track"], people)
                thumbnails.append(Thumbnail(worst[-1], least_confident[[row]], colour))
        cuts = frames.time[1:][np.diff(frames.shot) > 0].round(2).tolist()
        described = {"start": start, "tracks": tracks, "worst": worst, "cuts": cuts}
        try:
            self._add_pictures(video, thumbnails)
        except InputError as error:
            described["note"] = f"No pictures: {error}"
        return Described(described, totals)

    def _scan(self, video: ResultVideo, start: float, totals: VideoTotals) -> tuple[dict[int, TrackCurves], Landmarks]:
        curves = {track["track"]: TrackCurves() for track in video.tracks}
        candidates = []
        for faces in video.faces(list(curves)):
            for track in np.unique(faces.track).tolist():
                rows = faces[faces.track == track]
                curves[track].add(rows, ((rows.time - start) * self.detail.steps / video.info["duration"]).astype(int))
            totals.add(faces, video.frames)
            candidates.append(_least_confident(faces))
        return curves, _least_confident(Landmarks.joined(candidates))

    def _add_pictures(self, video: ResultVideo, thumbnails: list[Thumbnail]) -> None:
        by_row: dict[int, list[Thumbnail]] = {}
        for thumbnail in thumbnails:
            by_row.setdefault(int(video.frames.rows_of(thumbnail.face.frame[0])), []).append(thumbnail)
        if by_row:
            with closing(video.pictures(np.array(sorted(by_row)))) as pictures:
                for row, picture in pictures:
                    for thumbnail in by_row[row]:
                        thumbnail.item["picture"] = self._picture(picture, thumbnail, video.stretch)

    def _picture(self, picture: Picture, thumbnail: Thumbnail, stretch: tuple[float, float]) -> str:
        side, face = self.detail.side, thumbnail.face
        points = (face.points[0] + 0.5) * stretch - 0.5
        scale = side / (1.6 * np.ptp(points, axis=0).max())
        shift = side * np.array([0.5, 0.56]) - scale * (points.min(axis=0) + points.max(axis=0)) / 2
        image = picture.warp(np.column_stack([scale * np.eye(2), shift]) @ scaling(*stretch), side)
        if colour := thumbnail.shape_colour:
            draw_shape(image, points * scale + shift, colour, self.ibug, hidden_parts(face, 0))
        return base64.b64encode(cv2.imencode(".webp", image, [cv2.IMWRITE_WEBP_QUALITY, 70])[1].tobytes()).decode()


def _track_item(track: dict[str, Any], people: dict[int, Person]) -> Item:
    return {
        "id": track["track"],
        "person": people[track["track"]].id if track["track"] in people else None,
        "colour": "#" + bytes(colour_of(track["track"], people)[::-1]).hex(),
        "start": round(track["start_time"], 2),
        "end": round(track["end_time"], 2),
        "size": round(track["median_face_size"]),
        "mean": round(track["mean_confidence"], 2),
    }


def _moment_item(faces: Landmarks, row: int) -> Item:
    return {
        "track": int(faces.track[row]),
        "frame": int(faces.frame[row]),
        "time": round(faces.time[row], 2),
        "confidence": round(float(faces.confidence[row]), 2),
    }


def _least_confident(faces: Landmarks) -> Landmarks:
    confidence = np.where(faces.source == "interpolated", np.inf, faces.confidence)
    rows: list[int] = []
    while len(rows) < WORST and np.isfinite(confidence).any():
        rows.append(row := int(confidence.argmin()))
        confidence[(faces.track == faces.track[row]) & (np.abs(faces.time - faces.time[row]) < 1)] = np.inf
    return faces[np.array(rows, int)]


def _grown(sums: Array, more: Array) -> Array:
    return np.pad(sums, (0, len(more) - len(sums))) + more
