"""What the report shows of one video: its tracks' pictures and curves, its cuts and its least confident moments."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from vidalign.arrays import Array
from vidalign.engine.units import Context, Unit
from vidalign.errors import InputError
from vidalign.export.drawing import draw_shape, track_colour
from vidalign.export.source import Source
from vidalign.media.colour import Picture, scaling
from vidalign.media.reader import Entry, VideoReader
from vidalign.store.arrays import Landmarks
from vidalign.store.manifest import Manifest

WORST = 4  # least confident moments, at least a second apart
SEEK_FROM = 20.0  # seconds to the next wanted frame, from which seeking beats decoding on


class Detail(NamedTuple):
    side: int  # of a picture
    steps: int  # of a curve
    worst_pictures: bool


@dataclass(frozen=True)
class DescribeVideo:
    out: Path
    manifest: Manifest
    detail: Detail

    def __call__(self, unit: Unit, context: Context) -> dict[str, Any]:
        source = Source.load(self.out, self.manifest, unit.part, unit, context)
        frames, faces = source.tracks.frames, source.tracks.landmarks
        tracks, pictured = [], []
        for summary in source.tracks.tracks:
            rows = np.flatnonzero(faces.track == summary["track"])
            tracks.append(self._track(summary, faces[rows], source.tracks.info["duration"]))
            clearness = (
                faces.confidence[rows] * faces.box[rows, 2] ** 0.5 * np.cos(np.radians(np.nan_to_num(faces.yaw[rows])))
            )
            pictured.append((tracks[-1], rows[clearness.argmax()], False))
        worst = []
        for row in _least_confident(faces):
            worst.append(
                {"track": int(faces.track[row]), "frame": int(faces.frame[row]), "time": round(faces.time[row], 2)}
            )
            worst[-1]["confidence"] = round(float(faces.confidence[row]), 2)
            pictured += [(worst[-1], row, True)] * self.detail.worst_pictures
        cuts = frames.time[1:][np.diff(frames.shot) > 0].round(2).tolist()
        described = {"tracks": tracks, "worst": worst, "cuts": cuts}
        try:
            pictured.sort(key=lambda item: item[1])
            pictures = _pictures(source, [faces.frame[row] for _, row, _ in pictured])
            for picture, (item, row, drawn) in zip(pictures, pictured, strict=False):
                item["picture"] = self._thumbnail(source, picture, row, drawn)
        except InputError as error:
            return described | {"note": f"No pictures: {error}"}
        return described

    def _track(self, summary: dict[str, Any], rows: Landmarks, duration: float) -> dict[str, Any]:
        """Curves are means over equal steps of the video, from the track's first step on; null where it is absent."""
        steps = (rows.time * self.detail.steps / duration).astype(int)
        counts = np.bincount(steps - steps[0])
        series = {"confidence": 100 * rows.confidence, "yaw": rows.yaw, "pitch": rows.pitch, "roll": rows.roll}
        means = {
            name: np.bincount(steps - steps[0], values) / np.where(counts, counts, np.nan)
            for name, values in series.items()
        }
        return {
            "id": summary["track"],
            "colour": "#" + bytes(track_colour(summary["track"])[::-1]).hex(),
            "start": round(summary["start_time"], 2),
            "end": round(summary["end_time"], 2),
            "size": round(summary["median_face_size"]),
            "mean": round(summary["mean_confidence"], 2),
            "step": int(steps[0]),
            **{name: [None if np.isnan(value) else round(value) for value in values] for name, values in means.items()},
        }

    def _thumbnail(self, source: Source, picture: Picture, row: int, drawn: bool) -> str:
        side, faces = self.detail.side, source.tracks.landmarks
        points = (faces.points[row] + 0.5) * source.stretch - 0.5
        scale = side / (1.6 * np.ptp(points, axis=0).max())
        shift = side * np.array([0.5, 0.56]) - scale * (points.min(axis=0) + points.max(axis=0)) / 2
        image = picture.warp(np.column_stack([scale * np.eye(2), shift]) @ scaling(*source.stretch), side)
        if drawn:
            draw_shape(image, points * scale + shift, track_colour(faces.track[row]), self.manifest.ibug)
        return base64.b64encode(cv2.imencode(".webp", image, [cv2.IMWRITE_WEBP_QUALITY, 70])[1].tobytes()).decode()


def _least_confident(faces: Landmarks) -> Iterator[int]:
    confidence = np.where(faces.source == "interpolated", np.inf, faces.confidence)
    for _ in range(WORST):
        if np.isfinite(confidence).any():
            yield (row := int(confidence.argmin()))
            confidence[(faces.track == faces.track[row]) & (np.abs(faces.time - faces.time[row]) < 1)] = np.inf


def _pictures(source: Source, numbers: list[int]) -> Iterator[Picture]:
    """These frames, in rising order: by seeking where that lands on their exact times, else by decoding them all."""
    if not numbers:
        return
    done = 0
    with source.open() as reader:
        for picture in _by_seeking(source, reader, source.tracks.frames.time[numbers]):
            yield picture
            done += 1
    if done < len(numbers):
        with source.open() as reader:
            for number, frame in source.pictures(reader, numbers[-1] + 1):
                while done < len(numbers) and numbers[done] == number:
                    yield Picture.of(reader, frame)
                    done += 1


def _by_seeking(source: Source, reader: VideoReader, times: Array) -> Iterator[Picture]:
    pictures = reader.pictures()
    frame, now = next(pictures)
    origin, geometry = reader.clock.origin, reader.geometry
    # Where timestamps restart, a time can lie in the file twice, and the file's own duration is then too short.
    seekable = abs((reader.stated_seconds or 0) - source.tracks.info["duration"]) < 1
    for time in times:
        if time - now > SEEK_FROM and seekable and origin is not None and geometry is not None:
            stamp = origin + int((time - 2) / reader.time_base)
            pictures = reader.pictures(Entry(stamp, stamp, origin, geometry))
        while now < time - 1e-6:
            source.context.beat(0, now / source.tracks.info["duration"])
            frame, now = next(pictures, (frame, np.inf))
        if now > time + 1e-6:
            return
        yield Picture.of(reader, frame)
