"""One video's tables as numpy arrays."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pyarrow as pa

from vidalign.arrays import Array
from vidalign.store.schema import BOX


@dataclass(frozen=True, eq=False)
class _Columns:
    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Array | slice | list[int]) -> Self:
        """The rows that a mask, a slice or a list of indices picks."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Landmarks(_Columns):
    """A row for each face in each frame, by frame and track. A measure that the model does not give is NaN."""

    frame: Array
    time: Array
    track: Array
    points: Array  # (rows, points, 2) float32 x and y
    confidence: Array
    source: Array
    box: Array  # (rows, 4) x, y, width, height
    yaw: Array
    pitch: Array
    roll: Array
    left_eye_open: Array
    right_eye_open: Array
    mouth_open: Array
    mouth_visible: Array
    left_eye_visible: Array
    right_eye_visible: Array

    @staticmethod
    def of(table: pa.Table) -> "Landmarks":
        shape = len(table), table.schema.field("x").type.list_size
        x, y = (table[axis].combine_chunks().flatten().to_numpy().reshape(shape) for axis in "xy")
        made = {"points": np.stack([x, y], axis=-1), "box": np.column_stack([table[name].to_numpy() for name in BOX])}
        return Landmarks(*(made[f.name] if f.name in made else table[f.name].to_numpy() for f in fields(Landmarks)))


@dataclass(frozen=True, eq=False)
class Frames(_Columns):
    """A row for each decoded frame."""

    frame: Array
    time: Array
    duration: Array
    shot: Array
    faces: Array
    corrupt: Array

    @staticmethod
    def of(table: pa.Table) -> "Frames":
        return Frames(*(table[field.name].to_numpy() for field in fields(Frames)))


@dataclass(frozen=True, eq=False)
class VideoTracks:
    info: dict[str, Any]  # its row of `videos`
    frames: Frames
    landmarks: Landmarks
    tracks: list[dict[str, Any]]  # its rows of `tracks`

    def track(self, track: int) -> Landmarks:
        return self.landmarks[self.landmarks.track == track]

    def main_tracks(self) -> list[int]:
        """The main face of each shot: the track with the most frames times size.

        Then, by the same measure, any track that shares no time with those chosen, since a face that was away for
        long comes back under a new id.
        """
        chosen: list[dict[str, Any]] = []
        for track in sorted(self.tracks, key=lambda track: -track["frames"] * track["median_face_size"]):
            if all(track["last_frame"] < c["first_frame"] or c["last_frame"] < track["first_frame"] for c in chosen):
                chosen.append(track)
        return sorted(track["track"] for track in chosen)
