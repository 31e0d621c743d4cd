"""One video's tables as numpy arrays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from vidalign.arguments import check_argument
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array
from vidalign.geometry.camera import Camera
from vidalign.geometry.face_3d import fit_faces
from vidalign.store.rows import face_columns
from vidalign.store.schema import BOX, column_types


class _Columns:
    """Arrays of one length, as attributes."""

    frame: Array

    def __init__(self, **columns: Array) -> None:
        vars(self).update(columns)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array | slice | list[int]) -> Self:
        """The rows that a mask, a slice or a list of indices picks."""
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {np.size(self.frame)} rows of {', '.join(vars(self))}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's interface, by which pandas, polars and DuckDB take the rows."""
        return pa.table(self._for_arrow()).__arrow_c_stream__(requested_schema)

    def _for_arrow(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


class Landmarks(_Columns):
    """A row for each face in each frame, by frame and track. Each measure is an attribute too, NaN where unknown."""

    time: Array
    track: Array
    points: Array  # (rows, points, 2) float32 x and y
    confidence: Array
    source: Array
    box: Array  # (rows, 4) x, y, width, height

    if TYPE_CHECKING:

        def __getattr__(self, measure: str) -> Array: ...

    @staticmethod
    def of(table: pa.Table) -> "Landmarks":
        shape = len(table), table.schema.field("x").type.list_size
        x, y = (table[axis].combine_chunks().flatten().to_numpy().reshape(shape) for axis in "xy")
        plain = [name for name in table.column_names if name not in ("video", "x", "y", *BOX)]
        return Landmarks(
            points=np.stack([x, y], axis=-1),
            box=np.column_stack([table[name].to_numpy() for name in BOX]),
            **{name: table[name].to_numpy() for name in plain},
        )

    def _for_arrow(self) -> dict[str, Any]:
        """As in the table `landmarks`."""
        plain = {name: column for name, column in vars(self).items() if name not in ("points", "box")}
        types = column_types(self.points.shape[1])["landmarks"]
        columns = {name: pa.array(column, types.get(name), from_pandas=True) for name, column in plain.items()}
        columns |= face_columns(self.points, {})
        return {name: columns[name] for name in (*types, *plain) if name in columns}


class Frames(_Columns):
    """A row for each tracked frame."""

    time: Array
    duration: Array
    shot: Array
    faces: Array
    corrupt: Array

    @staticmethod
    def of(table: pa.Table) -> "Frames":
        return Frames(**{name: table[name].to_numpy() for name in table.column_names if name not in ("video", "pts")})

    def rows_of(self, numbers: Array | int) -> Any:
        """Where these frames are in the arrays. Only where every frame was tracked is that their number."""
        return np.searchsorted(self.frame, numbers)


@dataclass(frozen=True, eq=False)
class VideoTracks:
    info: dict[str, Any]  # its row of `videos`
    frames: Frames
    landmarks: Landmarks
    tracks: list[dict[str, Any]]  # its rows of `tracks`

    def __repr__(self) -> str:
        info = self.info
        if info["status"] == "failed":
            return f"<VideoTracks {info['video']!r}: failed, {info['error']}>"
        damage = f"; damaged, {info['error']}" if info["status"] == "damaged" else ""
        return (
            f"<VideoTracks {info['video']!r}: {info['width']} x {info['height']}, {info['duration']:.1f} s, "
            f"frames {len(self.frames):,}, tracks {len(self.tracks):,}, faces {len(self.landmarks):,}{damage}>"
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Its rows of the table `landmarks`."""
        rows = pa.table(self.landmarks)
        names = pa.repeat(pa.scalar(self.info["video"], pa.string()), len(rows))
        return rows.add_column(0, "video", names).__arrow_c_stream__(requested_schema)

    def track(self, track: int) -> Landmarks:
        return self.landmarks[self.landmarks.track == track]

    def points_3d(self, focal_length: float | None = None) -> Array:
        """(rows, 68, 3) for the rows of `landmarks`, in millimetres from the camera: x right, y down, z away.

        `focal_length` is in pixels. Without it, a webcam's is assumed.
        """
        check_argument("focal_length", focal_length, float | None)
        if np.isnan(self.landmarks.yaw).any():
            raise UsageError("points_3d needs iBUG's 68 points, and this result's model gives others")
        return fit_faces(self.landmarks.points, Camera.of(self.info, focal_length)).points

    def main_tracks(self) -> list[int]:
        return main_tracks(self.tracks)


def main_tracks(tracks: list[dict[str, Any]]) -> list[int]:
    """Of rows of `tracks`, the main face of each shot: the one that speaks most, or else has most frames times size.

    Then, by the same measure, any track that shares no time with those chosen, since a face that was away for long
    comes back under a new id.
    """

    def prominence(track: dict[str, Any]) -> tuple[float, float]:
        speaks = track["sync_offset"] is not None
        return track["frames"] * track["speaking_share"] if speaks else 0, track["frames"] * track["median_face_size"]

    chosen: dict[int, list[dict[str, Any]]] = {track["shot"]: [] for track in tracks}
    for track in sorted(tracks, key=prominence, reverse=True):
        rivals = chosen[track["shot"]]
        if all(track["last_frame"] < r["first_frame"] or r["last_frame"] < track["first_frame"] for r in rivals):
            rivals.append(track)
    return sorted(track["track"] for shot in chosen.values() for track in shot)
