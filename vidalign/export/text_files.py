"""The formats that are text. Each is written as the rows go by."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from vidalign.export.outputs import Outputs
from vidalign.geometry.arrays import Array, rotation_about
from vidalign.store.arrays import Frames, Landmarks
from vidalign.store.result_video import ResultVideo
from vidalign.store.schema import BOX, MEASURE_TYPES

Columns = dict[str, Any]
BLOCK_FRAMES = 8192


def write_csv(video: ResultVideo, tracks: list[int], name: str, outputs: Outputs) -> None:
    # A spreadsheet would run such a name as a formula. With ./ it is the same path, and text.
    is_formula = video.name[0] in "=+-@" or video.name[0].isspace()
    key = f"./{video.name}" if is_formula else video.name
    _write_table(outputs.file(f"{name}.csv"), (_csv_columns(key, faces) for faces in video.faces(tracks)))


def _csv_columns(key: str, faces: Landmarks) -> Columns:
    measures = {name: getattr(faces, name) for name in MEASURE_TYPES}
    return {
        "video": pa.array([key] * len(faces), pa.string()),
        "frame": faces.frame,
        "time": faces.time,
        "track": faces.track,
        "confidence": faces.confidence,
        "source": pa.array(faces.source, pa.string()),
        **dict(zip(BOX, faces.box.T, strict=True)),
        **{name: pa.array(values, mask=np.isnan(values)) for name, values in measures.items()},
        **_coordinates(faces),
    }


def write_openface(video: ResultVideo, tracks: list[int], name: str, outputs: Outputs, pose: bool = False) -> None:
    blocks = (_openface_columns(frames, faces, pose) for frames, faces in _with_their_frames(video, tracks))
    _write_table(outputs.file(f"{name}.csv"), blocks)


def _with_their_frames(video: ResultVideo, tracks: list[int]) -> Iterator[tuple[Frames, Landmarks]]:
    """Every frame once, in blocks, each with its faces."""
    done = 0
    for faces in video.faces(tracks):
        stop = int(video.frames.rows_of(faces.frame).max(initial=done - 1)) + 1
        yield from _in_blocks(video.frames[done:stop], faces)
        done = stop
    yield from _in_blocks(video.frames[done:], faces[:0])


def _in_blocks(frames: Frames, faces: Landmarks) -> Iterator[tuple[Frames, Landmarks]]:
    for start in range(0, max(1, len(frames)), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        yield block, faces[np.isin(faces.frame, block.frame)]


def _openface_columns(frames: Frames, faces: Landmarks, pose: bool) -> Columns:
    """A frame without a face gets a row of zeros."""
    faceless = np.setdiff1d(frames.frame, faces.frame)
    numbers = np.concatenate([faces.frame, faceless])
    order = np.argsort(numbers, kind="stable")

    def padded(values: Array) -> Array:
        return np.concatenate([values, np.zeros(len(faceless), values.dtype)])[order]

    per_face = _coordinates(faces) | (_openface_pose(faces) if pose else {})
    return {
        "frame": numbers[order] + 1,
        "face_id": padded(faces.track),
        "timestamp": frames.time[frames.rows_of(numbers[order])].round(6),
        "confidence": padded(faces.confidence),
        "success": padded(np.ones(len(faces), int)),
        **{name: padded(values) for name, values in per_face.items()},
    }


def _openface_pose(faces: Landmarks) -> dict[str, Array]:
    """OpenFace turns about z, then y, then x, in radians."""
    yaw, pitch, roll = np.radians([faces.yaw, faces.pitch, faces.roll])
    rotation = rotation_about(2, roll) @ rotation_about(0, -pitch) @ rotation_about(1, -yaw)
    return {
        "pose_Rx": np.arctan2(-rotation[:, 1, 2], rotation[:, 2, 2]).round(4),
        "pose_Ry": np.arcsin(rotation[:, 0, 2].clip(-1, 1)).round(4),
        "pose_Rz": np.arctan2(-rotation[:, 0, 1], rotation[:, 0, 0]).round(4),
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


def _coordinates(faces: Landmarks) -> dict[str, Array]:
    by_axis = zip("xy", faces.points.T, strict=True)
    return {f"{axis}_{point}": values for axis, points in by_axis for point, values in enumerate(points)}


def _write_table(path: Path, blocks: Iterable[Columns]) -> None:
    with path.open("wb") as file:
        for number, columns in enumerate(blocks):
            if number == 0:  # Arrow would put the names in quotes, which OpenFace's readers do not expect.
                file.write(",".join(columns).encode() + b"\n")
            pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))
