"""`vidalign export`: tracks in the forms that other tools read."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from vidalign.arrays import Array, rotation_about
from vidalign.engine.progress import Summary
from vidalign.engine.units import Placement
from vidalign.errors import UsageError
from vidalign.export.job import Location, open_for_export, run_export
from vidalign.export.outputs import Outputs
from vidalign.export.source import Source, TrackChoice, require_ibug, track_choice
from vidalign.store.arrays import Landmarks
from vidalign.store.result import Result
from vidalign.store.schema import BOX, MEASURES


@dataclass(frozen=True)
class FormatExport:
    kind: str
    track: TrackChoice
    pose: bool

    def write(self, source: Source, name: str, outputs: Outputs) -> int:
        FORMATS[self.kind].write(source, source.faces(self.track), lambda ending: outputs.file(name + ending), self)
        return len(source.chosen(self.track))


Place = Callable[[str], Path]  # from what follows the video's name, to the file to write


class _AnyNumpy(pickle.Pickler):
    """numpy 2 pickles arrays through a private module that older ones lack; the constructor is in all of them."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented


def _avsr_pickle(source: Source, faces: Landmarks, place: Place, _: FormatExport) -> None:
    by_frame = dict(zip(faces.frame.tolist(), faces.points, strict=True))
    with place(".pkl").open("wb") as file:
        _AnyNumpy(file, protocol=4).dump([by_frame.get(frame) for frame in range(len(source.tracks.frames))])


def _openface(source: Source, faces: Landmarks, place: Place, export: FormatExport) -> None:
    empty = np.setdiff1d(source.tracks.frames.frame, faces.frame)
    order = np.argsort(frames := np.concatenate([faces.frame, empty]), kind="stable")

    def padded(values: Array) -> Array:
        return np.concatenate([values, np.zeros(len(empty), values.dtype)])[order]

    columns = {"frame": frames[order] + 1, "face_id": padded(faces.track)}
    columns |= {"timestamp": source.tracks.frames.time[frames[order]].round(6), "confidence": padded(faces.confidence)}
    columns |= {"success": padded(np.ones(len(faces), int))}
    more = _coordinates(faces) | (_openface_pose(faces) if export.pose else {})
    _write_csv(place(".csv"), columns | {name: padded(values) for name, values in more.items()})


def _openface_pose(faces: Landmarks) -> dict[str, Array]:
    """OpenFace turns about z, then y, then x, in radians."""
    yaw, pitch, roll = np.radians([faces.yaw, faces.pitch, faces.roll])
    turn = rotation_about(2, roll) @ rotation_about(0, -pitch) @ rotation_about(1, -yaw)
    return {
        "pose_Rx": np.arctan2(-turn[:, 1, 2], turn[:, 2, 2]).round(4),
        "pose_Ry": np.arcsin(turn[:, 0, 2].clip(-1, 1)).round(4),
        "pose_Rz": np.arctan2(-turn[:, 0, 1], turn[:, 0, 0]).round(4),
    }


def _csv(source: Source, faces: Landmarks, place: Place, _: FormatExport) -> None:
    # A spreadsheet would run such a name as a formula. With ./ it is the same path, and text.
    video = (
        f"./{source.video}"
        if source.video.lstrip().startswith(tuple("=+-@")) or source.video[0].isspace()
        else source.video
    )
    columns: dict[str, Any] = {"video": pa.array([video] * len(faces), pa.string())}
    columns |= {name: getattr(faces, name) for name in ("frame", "time", "track", "confidence")}
    columns |= {"source": pa.array(faces.source, pa.string())} | dict(zip(BOX, faces.box.T, strict=True))
    columns |= {name: pa.array(getattr(faces, name), mask=np.isnan(getattr(faces, name))) for name in MEASURES}
    _write_csv(place(".csv"), columns | _coordinates(faces))


def _npz(source: Source, faces: Landmarks, place: Place, _: FormatExport) -> None:
    arrays: dict[str, Any] = {"tracks": np.unique(faces.track)}
    for track in arrays["tracks"]:
        rows = faces[faces.track == track]
        arrays |= {f"{name}_{track}": getattr(rows, name) for name in ("points", "frame", "time", "confidence")}
    np.savez_compressed(place(".npz"), **arrays)


def _pts(source: Source, faces: Landmarks, place: Place, _: FormatExport) -> None:
    for frame, points in zip(faces.frame, faces.points + 1, strict=True):
        source.context.beat(frame, frame / len(source.tracks.frames))
        lines = ["version: 1", f"n_points: {len(points)}", "{", *(f"{x:.4f} {y:.4f}" for x, y in points.tolist()), "}"]
        place(f"/annot/{frame + 1:06}.pts").write_text("\n".join(lines) + "\n")


def _coordinates(faces: Landmarks) -> dict[str, Array]:
    by_axis = zip("xy", faces.points.T, strict=True)
    return {f"{axis}_{point}": values for axis, points in by_axis for point, values in enumerate(points)}


def _write_csv(path: Path, columns: dict[str, Any]) -> None:
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(include_header=False))


class Format(NamedTuple):
    write: Callable[[Source, Landmarks, Place, FormatExport], None]
    one_face: bool = False
    ibug: bool = False


FORMATS = {
    "avsr-pickle": Format(_avsr_pickle, one_face=True, ibug=True),
    "openface": Format(_openface, ibug=True),
    "csv": Format(_csv),
    "npz": Format(_npz),
    "pts": Format(_pts, one_face=True),
}


def export_tracks(
    out: Location | Result,
    destination: Location,
    format: str,
    *,
    track: str | int | None = None,
    pose: bool = False,
    placement: Placement | None = None,
) -> Summary:
    """`track` is "main", "all" or an id; by default "main" for the formats that hold one face, else "all"."""
    if format not in FORMATS:
        raise UsageError(f"there is no format {format!r}; there are {', '.join(FORMATS)}")
    result, form = open_for_export(out), FORMATS[format]
    choice = track_choice(("main" if form.one_face else "all") if track is None else track)
    if form.one_face and choice == "all":
        raise UsageError(f"{format} holds one face a frame; give --track main or a track's number")
    if pose and format != "openface":
        raise UsageError("--pose is for the openface format; csv always has the angles")
    if form.ibug:
        require_ibug(result, f"the {format} format")
    return run_export(FormatExport(format, choice, pose), result, destination, placement)
