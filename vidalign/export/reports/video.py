"""What the report shows of one video: its tracks' pictures and curves, its cuts and its least confident moments."""

import base64
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.engine.units import Access, Context, Unit
from vidalign.errors import InputError
from vidalign.export.drawing import Colour, draw_shape, hidden_parts, track_colours
from vidalign.export.reports.totals import VideoTotals
from vidalign.export.reports.tracks import Item, TrackCurves, cut_times, face_picture, track_items
from vidalign.jobs.result_videos import VideoRows
from vidalign.media.colour import Picture
from vidalign.sources.source import Source
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person
from vidalign.store.result_video import ResultVideo, result_files

WORST = 4  # least confident moments, at least a second apart


class Detail(NamedTuple):
    side: int  # of a picture
    steps: int  # of a curve
    worst_pictures: bool
    action_units: bool


class VideoWork(NamedTuple):
    rows: VideoRows
    people: dict[int, Person]  # by track


class Described(NamedTuple):
    item: Item
    totals: VideoTotals


class Thumbnail(NamedTuple):
    item: Item  # that gets the picture
    face: Landmarks  # one row
    shape_colour: Colour | None  # None draws no shape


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
        tracks = [item | curves[item["id"]].curves() for item in track_items(video.tracks, people)]
        thumbnails = [Thumbnail(item, curves[item["id"]].clearest, shape_colour=None) for item in tracks]
        worst = []
        for row in range(len(least_confident)):
            worst.append(_moment_item(least_confident, row))
            if self.detail.worst_pictures:
                colour = track_colours(people)(worst[-1]["track"])
                thumbnails.append(Thumbnail(worst[-1], least_confident[[row]], colour))
        described = {"start": start, "tracks": tracks, "worst": worst, "cuts": cut_times(frames)}
        try:
            self._add_pictures(video, thumbnails)
        except InputError as error:
            described["note"] = f"No pictures: {error}"
        return Described(described, totals)

    def _scan(self, video: ResultVideo, start: float, totals: VideoTotals) -> tuple[dict[int, TrackCurves], Landmarks]:
        curves = {track["track"]: TrackCurves(self.detail.action_units) for track in video.tracks}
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
        image, points = face_picture(picture, thumbnail.face.points[0], stretch, self.detail.side)
        if colour := thumbnail.shape_colour:
            draw_shape(image, points, colour, self.ibug, hidden_parts(thumbnail.face, 0))
        return base64.b64encode(cv2.imencode(".webp", image, [cv2.IMWRITE_WEBP_QUALITY, 70])[1].tobytes()).decode()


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
