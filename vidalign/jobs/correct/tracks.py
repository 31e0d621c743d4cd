"""Drops, splits and joins tracks. Each finds its rows by their places, and gives the tracks that were there."""

from collections.abc import Callable

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.store.boxes import Boxes
from vidalign.store.corrections import Correction

NewId = Callable[[], int]


def is_in_range(frames: Array, first: int | None, last: int | None) -> Array:
    return (frames >= (first or 0)) & (frames <= (np.inf if last is None else last))


def widened_drop(video: EditedVideo, drop: Correction) -> bytes:
    """For new tracks: its places, and the other rows of any track that lies mostly there, as another model may add."""
    boxes, places = video.boxes, Boxes.unpacked(drop.places)
    in_range = is_in_range(boxes.frame, drop.first_frame, drop.last_frame)
    is_hit = np.isin(np.arange(len(in_range)), boxes.rows_at(places))
    tracks = [one for one in np.unique(boxes.track[is_hit]) if is_hit[in_range & (boxes.track == one)].mean() >= 0.5]
    return drop.places + boxes.take(in_range & ~is_hit & np.isin(boxes.track, tracks)).packed()


def drop(video: EditedVideo, correction: Correction, new_id: NewId) -> list[int]:
    rows = np.unique(video.boxes.rows_at(Boxes.unpacked(correction.places)))
    rows = rows[rows >= 0]
    tracks = np.unique(video.boxes.track[rows]).tolist()
    if tracks:
        video.replace(rows)
    return list(tracks)


def split(video: EditedVideo, correction: Correction, new_id: NewId) -> list[int]:
    """The places are those of the rows that begin the new track. A new tracking may have split it there itself."""
    hits = video.boxes.rows_at(Boxes.unpacked(correction.places))
    if not (hits >= 0).any():
        return []
    track = int(video.boxes.track[hits[hits >= 0][0]])
    rows = video.rows_of(track)
    later = rows[video.boxes.frame[rows] >= correction.first_frame]
    if len(later) == len(rows):
        return [track]
    video.renumber(later, new_track := new_id())
    return [track, new_track]


def join(video: EditedVideo, correction: Correction, new_id: NewId) -> list[int]:
    """A new tracking may have either of the two in several pieces, or have joined them itself."""
    own, others = (video.boxes.tracks_at(Boxes.unpacked(at)) for at in (correction.places, correction.other_places))
    if not own or not others or (others[0] != own[0] and why_not_one(video, own[0], others[0])):
        return []
    joined = [own[0]]
    for other in dict.fromkeys([*others, *own]):
        if other != own[0] and not why_not_one(video, own[0], other):
            video.renumber(video.rows_of(other), own[0])
            joined.append(other)
    return joined


def why_not_one(video: EditedVideo, track: int, other: int) -> str | None:
    if video.shot_of(track) != video.shot_of(other):
        return "are in different shots; give them one name, or `move` one to the other's person"
    shared = np.intersect1d(video.frames_of(track), video.frames_of(other))
    return f"share frames, from {shared[0]} to {shared[-1]}; drop those of one first" if len(shared) else None
