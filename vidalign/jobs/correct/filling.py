"""Makes the rows of a face that a person has shown where its track was lost or wrong."""

from collections.abc import Iterator

import numpy as np

from vidalign.geometry.arrays import Array, Shapes, error_by_size, to_xy
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.following import Followed, follow
from vidalign.jobs.correct.footage import Footage
from vidalign.jobs.correct.measuring import NewRows
from vidalign.jobs.correct.tracks import NewId
from vidalign.store.boxes import Boxes
from vidalign.store.schema import CORRECTED
from vidalign.track.smoothing import Smoother

FOLLOW_SECONDS = 30.0  # each way
NEAR_SECONDS = 2.0  # from its ends, within which a track that was in its place is taken for its own
AGREEING = 4.0  # percent of the face's size from the new fit, under which a row is right


def follow_both_ways(
    footage: Footage, video: EditedVideo, start: Followed, is_fitted: bool, track: int | None, new_id: NewId
) -> int:
    """Until the face is lost or has a right row. Gives its track, which is the one that it meets if it has none."""
    frames, new = video.frames, NewRows(video, footage.model, footage.settings.smooth)
    is_near = abs(frames.time - frames.time[start.at]) <= FOLLOW_SECONDS
    reach, ends = np.flatnonzero(is_near & (frames.shot == frames.shot[start.at])), []
    new.add(*start)
    for indices in reach[reach < start.at][::-1], reach[reach > start.at]:
        seen = start
        for seen in _until_right(footage, video, track, follow(footage, start, is_fitted, indices)):
            if all(emptied.rows_at(_place(video, seen))[0] < 0 for emptied in video.emptied):
                new.add(*seen)
        ends.append(_place(video, seen))
    numbers = frames.frame[new.indices]
    if track is None:
        free = [one for one in _tracks_near(video, ends) if not np.isin(numbers, video.frames_of(one)).any()]
        track = free[0] if free else new_id()
    sources = ["detected" if index == start.at else "tracked" for index in new.indices]
    wrong = video.rows_of(track)[np.isin(video.frames_of(track), numbers)]
    video.replace(wrong, new.table(track, _shapes(footage, new, frames.time[new.indices]), sources, {}))
    return track


def _until_right(
    footage: Footage, video: EditedVideo, track: int | None, followed: Iterator[Followed]
) -> Iterator[Followed]:
    for seen in followed:
        there = video.boxes.rows_at(_place(video, seen))[0]
        if there >= 0 and video.boxes.track[there] != track:
            return
        if track is not None and (own := video.row_at(track, video.frames.frame[seen.at])) is not None:
            stored = video.faces(np.array([own]))
            shape = footage.model.uncorrected(footage.in_square(stored.points))[0]
            if stored.source[0] == CORRECTED or error_by_size(shape, seen.fit.shape) < AGREEING:
                return
        yield seen


def _place(video: EditedVideo, seen: Followed) -> Boxes:
    return Boxes.around(int(video.frames.frame[seen.at]), to_xy(seen.frame.geometry.to_output(seen.fit.shape)))


def _shapes(footage: Footage, new: NewRows, times: Array) -> Shapes:
    model, shapes = footage.model, np.array([fit.shape for fit in new.fits], np.complex64)
    if footage.settings.smooth:
        confidences = np.array([fit.confidence for fit in new.fits], np.float32)
        shapes = Smoother(model.cascade.mean, model.markup)(times, shapes, confidences, np.ones(len(shapes), bool))
    return model.corrected(shapes)


def _tracks_near(video: EditedVideo, places: list[Boxes]) -> list[int]:
    """Those of the same shot that are in one of these places shortly before or after, the nearest in time first."""
    boxes, frames, tracks = video.boxes, video.frames, list[tuple[float, int]]()
    indices = frames.rows_of(boxes.frame)
    for place in places:
        index = frames.rows_of(place.frame[0])
        steps, seconds = abs(indices - index), abs(frames.time[indices] - frames.time[index])
        near = np.flatnonzero(((seconds <= NEAR_SECONDS) | (steps == 1)) & (frames.shot[indices] == frames.shot[index]))
        near = near[place.rows_at(boxes.take(near)._replace(frame=np.full(len(near), place.frame[0]))) >= 0]
        tracks += zip(steps[near].tolist(), boxes.track[near].tolist(), strict=True)
    return list(dict.fromkeys(track for _, track in sorted(tracks)))
