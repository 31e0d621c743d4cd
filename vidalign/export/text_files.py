"""The formats that are text. Each is written as the rows go by."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from vidalign.export.outputs import Outputs
from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person
from vidalign.store.result_video import ResultVideo
from vidalign.store.schema import BOX, MEASURE_TYPES

Columns = dict[str, Any]


def as_text(cell: str | None, prefix: str = "'") -> str | None:
    """With the prefix, if a spreadsheet would otherwise run it as a formula."""
    return prefix + cell if cell and (cell[0] in "=+-@" or cell[0].isspace()) else cell


def video_column(video: ResultVideo, rows: int) -> pa.Array:
    return pa.array([as_text(video.name, "./")] * rows, pa.string())  # With ./ it is still the same path.


def person_columns(tracks: Array, people: Mapping[int, Person]) -> Columns:
    """Null for a track that has no person."""
    ids, rows = np.unique(tracks, return_inverse=True)
    own = [people.get(track) for track in ids.tolist()]
    return {
        "person": pa.array([person and person.id for person in own], pa.int64()).take(rows),
        "name": pa.array([person and as_text(person.name) for person in own], pa.string()).take(rows),
    }


def write_csv(video: ResultVideo, tracks: list[int], name: str, outputs: Outputs, people: Mapping[int, Person]) -> None:
    write_table(outputs.file(f"{name}.csv"), (_csv_columns(video, faces, people) for faces in video.faces(tracks)))


def _csv_columns(video: ResultVideo, faces: Landmarks, people: Mapping[int, Person]) -> Columns:
    return {
        "video": video_column(video, len(faces)),
        "frame": faces.frame,
        "time": faces.time,
        "track": faces.track,
        "confidence": faces.confidence,
        "source": pa.array(faces.source, pa.string()),
        **dict(zip(BOX, faces.box.T, strict=True)),
        **{name: with_nulls(getattr(faces, name)) for name in MEASURE_TYPES},
        **person_columns(faces.track, people),
        **coordinates(faces.points, "xy"),
    }


def write_pts(video: ResultVideo, tracks: list[int], name: str, outputs: Outputs) -> None:
    """A picture's file has that picture's name, and is in its pixels. A video's frames count from 1."""
    from vidalign.media.photo import photo_size

    pictures, tracked_size = video.picture_files(), (video.info["width"], video.info["height"])
    for faces in video.faces(tracks):
        for frame, points in zip(faces.frame, faces.points, strict=True):
            video.context.alive()
            stem = f"{frame + 1:06}"
            if pictures is not None:  # The rows are in the pixels of the first picture.
                stem, scale = pictures[frame].stem, np.divide(photo_size(pictures[frame]), tracked_size)
                points = (points + 0.5) * scale - 0.5
            coordinates = [f"{x:.4f} {y:.4f}" for x, y in (points + 1).tolist()]
            lines = ["version: 1", f"n_points: {len(points)}", "{", *coordinates, "}"]
            outputs.file(f"{name}/annot/{stem}.pts").write_text("\n".join(lines) + "\n")


def coordinates(points: Array, axes: str) -> dict[str, Array]:
    """A column for each point on each axis."""
    by_axis = zip(axes, points.T, strict=True)
    return {f"{axis}_{point}": values for axis, own in by_axis for point, values in enumerate(own)}


def with_nulls(values: Array) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def write_table(path: Path, blocks: Iterable[Columns]) -> None:
    with path.open("wb") as file:
        for number, columns in enumerate(blocks):
            if number == 0:  # Arrow would put the names in quotes, which OpenFace's readers do not expect.
                file.write(",".join(columns).encode() + b"\n")
            pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))
