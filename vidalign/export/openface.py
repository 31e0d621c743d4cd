"""The table that OpenFace 2 writes. Its first 141 columns never change, since some tools read them by position."""

from collections.abc import Iterator

import numpy as np

from vidalign.export.outputs import Outputs
from vidalign.export.text_files import Columns, coordinates, with_nulls, write_table
from vidalign.geometry.arrays import Array
from vidalign.geometry.camera import Camera
from vidalign.geometry.face_3d import fit_faces
from vidalign.measures.action_units import UNITS
from vidalign.measures.gaze import SHUT, gaze_directions
from vidalign.measures.pose import rotations_of
from vidalign.store.arrays import Frames, Landmarks
from vidalign.store.result_video import ResultVideo

BLOCK_FRAMES = 8192


def write_openface(
    video: ResultVideo, tracks: list[int], name: str, outputs: Outputs, pose: bool = False, camera: Camera | None = None
) -> None:
    """With a camera, all the columns that we have."""

    def per_face(faces: Landmarks) -> dict[str, Array]:
        columns = coordinates(faces.points, "xy")
        if camera is not None:
            return columns | _in_space(faces, camera) | _action_units(faces)
        return columns | (_angles(rotations_of(faces.yaw, faces.pitch, faces.roll)) if pose else {})

    blocks = (_every_frame(frames, faces, per_face(faces)) for frames, faces in _with_their_frames(video, tracks))
    write_table(outputs.file(f"{name}.csv"), blocks)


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


def _every_frame(frames: Frames, faces: Landmarks, per_face: dict[str, Array]) -> Columns:
    """A frame without a face gets a row of zeros."""
    faceless = np.setdiff1d(frames.frame, faces.frame)
    numbers = np.concatenate([faces.frame, faceless])
    order = np.argsort(numbers, kind="stable")

    def padded(values: Array) -> Array:
        return np.concatenate([values, np.zeros(len(faceless), values.dtype)])[order]

    return {
        "frame": numbers[order] + 1,
        "face_id": padded(faces.track),
        "timestamp": frames.time[frames.rows_of(numbers[order])].round(6),
        "confidence": padded(faces.confidence),
        "success": padded(np.ones(len(faces), int)),
        **{name: with_nulls(padded(values)) for name, values in per_face.items()},
    }


def _in_space(faces: Landmarks, camera: Camera) -> dict[str, Array]:
    """In the camera's axes, as OpenFace has them. Our angles are from the line of sight to the face."""
    points, sight_lines = fit_faces(faces.points, camera)
    gaze = np.einsum("fij,fj->fi", sight_lines, gaze_directions(faces.gaze_yaw, faces.gaze_pitch, faces.roll))
    return {
        **{f"pose_T{axis}": values.round(1) for axis, values in zip("xyz", points.mean(axis=1).T, strict=True)},
        **_angles(sight_lines @ rotations_of(faces.yaw, faces.pitch, faces.roll)),
        **{f"gaze_{eye}_{axis}": values.round(4) for eye in (0, 1) for axis, values in zip("xyz", gaze.T, strict=True)},
        "gaze_angle_x": np.arctan2(gaze[:, 0], -gaze[:, 2]).round(4),
        "gaze_angle_y": np.arctan2(gaze[:, 1], -gaze[:, 2]).round(4),
        **coordinates(points.round(1), "XYZ"),
    }


def _angles(rotations: Array) -> dict[str, Array]:
    """OpenFace turns about z, then y, then x, in radians."""
    return {
        "pose_Rx": np.arctan2(-rotations[:, 1, 2], rotations[:, 2, 2]).round(4),
        "pose_Ry": np.arcsin(rotations[:, 0, 2].clip(-1, 1)).round(4),
        "pose_Rz": np.arctan2(-rotations[:, 0, 1], rotations[:, 0, 0]).round(4),
    }


def _action_units(faces: Landmarks) -> dict[str, Array]:
    """1 where a unit shows, 0 where it does not, and NaN where that is unknown. Unit 45 is shut eyes."""
    excess = {unit: getattr(faces, f"au{unit:02}") - 0.5 for unit in UNITS}
    excess[45] = SHUT - np.fmax(faces.left_eye_open, faces.right_eye_open)
    return {f"AU{unit:02}_c": np.heaviside(values, 0) for unit, values in excess.items()}
