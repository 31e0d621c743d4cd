"""Compares the faces of a labelled picture with the rows of its frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import PIXEL_STEPS, Array, similarity, to_points, to_xy
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.store.boxes import MAX_DISTANCE, Boxes
from vidalign.store.corrections import Correction, Request

MAX_REDRAWN = 1.0  # sizes from a row's centre, within which a face that was drawn anew replaces it


class Drawn(NamedTuple):
    """One face of the picture."""

    points: Array  # in the tables' coordinates; NaN for one without a place
    is_untouched: bool
    is_ticked: bool
    track: int | None  # that it was exported from
    exported_tracks: set[int]  # all that its picture was exported with


def requests_for(
    video: EditedVideo, frame: int, faces: list[Drawn], in_force: Sequence[Correction], has_stamps: bool
) -> tuple[list[Request], list[int]]:
    """Also gives the tracks whose rows the picture lacks, but which it may be older than."""
    name, count = video.info["video"], video.landmarks.schema.field("x").type.list_size
    if frame not in video.frames.frame:
        raise ValueError(f"{name} has no tracked frame {frame}")
    if wrong := {len(face.points) for face in faces} - {count}:
        raise ValueError(f"a face has {min(wrong)} points, and the result's have {count}")
    rows = np.flatnonzero(video.boxes.frame == frame)
    boxes, stored = video.boxes.take(rows), video.faces(rows).points
    row_of = _paired(faces, boxes)
    requests, kept = [], []
    exported = set().union(*(face.exported_tracks for face in faces))
    deleted = exported - {face.track for face in faces}
    for row in sorted(set(range(len(rows))) - set(row_of.values())) if deleted or not exported else ():
        track = int(boxes.track[row])
        if track in deleted or not any(
            Boxes.unpacked(one.added).rows_at(boxes.take(np.array([row])))[0] >= 0 for one in in_force
        ):
            requests.append(Request("drop", name, track, first_frame=frame, last_frame=frame))
        else:
            kept.append(track)
    for number, face in enumerate(faces):
        own = row_of.get(number)
        is_as_stored = own is not None and np.abs(face.points - stored[own]).max() <= 0.5 / PIXEL_STEPS
        if face.is_untouched or (is_as_stored and not has_stamps and not face.is_ticked):
            continue
        points = _completed(face.points, None if own is None else stored[own])
        its_track = _track_with_gap(video, face.track, frame) if own is None else int(boxes.track[own])
        requests.append(Request("points", name, its_track, frame=frame, points=points))
    return requests, kept


def _paired(faces: list[Drawn], boxes: Boxes) -> dict[int, int]:
    """The row of each face that has one: first by its place, then by its track, and then by being near."""
    pairs = []
    for number, face in enumerate(faces):
        place = Boxes.around(0, face.points[np.isfinite(face.points).all(axis=1)])
        distances = np.hypot(boxes.x - place.x, boxes.y - place.y) / np.maximum(boxes.size, place.size)
        for row, distance in enumerate(distances.tolist()):
            ranks = distance < MAX_DISTANCE, boxes.track[row] == face.track, distance < MAX_REDRAWN
            if any(ranks):
                pairs.append((ranks.index(True), distance, number, row))
    row_of: dict[int, int] = {}
    for _, _, number, row in sorted(pairs):
        if number not in row_of and row not in row_of.values():
            row_of[number] = row
    return row_of


def _completed(points: Array, stored: Array | None) -> Array:
    """A point without a place goes where the row has it, moved as the others were."""
    is_known = np.isfinite(points.sum(axis=1))
    if is_known.all():
        return points
    if stored is None or is_known.sum() < 3:
        raise ValueError(f"a face has no place for point {np.argmin(is_known)}; put each where it would be")
    scale_rotation, shift = similarity(to_points(stored[is_known]), to_points(points[is_known]))
    return np.where(is_known[:, None], points, to_xy(to_points(stored) * scale_rotation + shift))


def _track_with_gap(video: EditedVideo, track: int | None, frame: int) -> int | None:
    frames = video.boxes.frame[video.boxes.track == track]
    return track if len(frames) and frames[0] < frame < frames[-1] and frame not in frames else None
