"""The moments that a person should look at: weak fits, sudden moves, gaps, and faces lost in the middle of a shot."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, face_size, to_points
from vidalign.store.arrays import Frames, Landmarks

WEAK = 0.5  # confidence
SUDDEN = 0.07  # of the face's size, by which a shape lies off the way between its neighbours, at 25 frames a second
USUAL_STEP = 0.04  # seconds
SAME_MOMENT = 0.5  # seconds within which doubts are one, and a corrected frame settles them
AT_EDGE = 0.25  # of its size, within which a face that ends there has left the picture
LONGEST_MOMENT = 2.0  # seconds; a longer doubt is several, since one look does not settle it


class Doubt(NamedTuple):
    row: int  # of `frames`
    track: int
    kind: str


def doubts_of(tracks: Iterable[Landmarks], frames: Frames, size: tuple[int, int]) -> list[Doubt]:
    """In order, for all the rows of each track of a video that has this width and height."""
    doubts = []
    for track in tracks:
        doubts += _doubts_within(track, frames) + _loose_ends(track, frames, size)
    return sorted(doubts)


def _loose_ends(track: Landmarks, frames: Frames, size: tuple[int, int]) -> list[Doubt]:
    """The frame before a track and the one after it, unless a cut or the picture's edge explains why it has no row."""
    doubts = []
    for end, step, kind in (0, -1, "late start"), (-1, 1, "lost face"):
        row, corner, sides = int(frames.rows_of(track.frame[end])), track.box[end, :2], track.box[end, 2:]
        is_inside = min(*corner, *(size - corner - sides)) > AT_EDGE * sides.max()
        shot_goes_on = 0 <= row + step < len(frames) and frames.shot[row + step] == frames.shot[row]
        if is_inside and shot_goes_on and track.source[end] != "corrected":
            doubts.append(Doubt(row + step, int(track.track[0]), kind))
    return doubts


def _doubts_within(track: Landmarks, frames: Frames) -> list[Doubt]:
    rows, number = frames.rows_of(track.frame), int(track.track[0])
    is_seen, is_corrected = track.source != "interpolated", track.source == "corrected"
    is_open = _seconds_from(track.time, track.time[is_corrected]) > SAME_MOMENT
    seen, missed = np.flatnonzero(is_seen), np.zeros(len(track))  # the frames in which it is unseen after each row
    missed[seen[:-1]] = np.diff(rows[seen]) - 1
    kinds = (
        ("weak fit", 0, np.where(is_seen & is_open, WEAK - track.confidence, 0)),
        ("sudden move", 0, np.where(is_open, _suddenness(track, rows) - SUDDEN, 0)),
        ("gap", 1, np.where(is_corrected, 0, missed)),
    )
    return [
        Doubt(int(rows[row]) + after, number, kind)
        for kind, after, excess in kinds
        for row in _worst_of_each_moment(track.time, excess)
    ]


def _suddenness(track: Landmarks, rows: Array) -> Array:
    shapes, suddenness = to_points(track.points), np.zeros(len(track))
    before, after = np.diff(track.time)[:-1], np.diff(track.time)[1:]
    share = (before / (before + after))[:, None].astype(np.float32)
    off = np.abs(shapes[1:-1] - (1 - share) * shapes[:-2] - share * shapes[2:]).mean(axis=1)
    # Between frames that lie further apart, any head strays further.
    allowance = face_size(shapes[1:-1]).clip(min=1) * np.maximum(1, (before + after) / (2 * USUAL_STEP))
    suddenness[1:-1] = np.where(rows[2:] - rows[:-2] == 2, off / allowance, 0)
    return suddenness


def _seconds_from(times: Array, others: Array) -> Array:
    """To the nearest of the rising `others`."""
    edges = np.concatenate([[-np.inf], others, [np.inf]])
    after = np.searchsorted(edges, times)
    return np.minimum(times - edges[after - 1], edges[after] - times)


def _worst_of_each_moment(times: Array, excess: Array) -> list[int]:
    """Of the rows whose excess is over 0."""
    moments: list[list[int]] = []
    for row in np.flatnonzero(excess > 0).tolist():
        if (
            not moments
            or times[row] - times[moments[-1][-1]] > SAME_MOMENT
            or times[row] - times[moments[-1][0]] > LONGEST_MOMENT
        ):
            moments.append([])
        moments[-1].append(row)
    return [moment[excess[moment].argmax()] for moment in moments]
