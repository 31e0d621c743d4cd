"""Puts given points into their frame. Where the track was lost or wrong, the face is first followed from there."""

from itertools import takewhile

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.geometry.arrays import PIXEL_STEPS, Array, error_by_size, rounded, to_xy
from vidalign.jobs.correct.carrying import carry
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.following import Followed, fit_near, follow
from vidalign.jobs.correct.footage import Footage
from vidalign.jobs.correct.measuring import NewRows
from vidalign.jobs.correct.tracks import NewId
from vidalign.store.arrays import Landmarks
from vidalign.store.boxes import Boxes
from vidalign.store.corrections import Correction
from vidalign.store.schema import CORRECTED, with_column
from vidalign.track.smoothing import Smoother

FOLLOW_SECONDS = 30.0  # each way
NEAR_SECONDS = 2.0  # from a drawn face, within which a track that was in its place is taken for its own
# In percent of the face's size:
WRONG, AGREEING = (
    8.0,
    4.0,
)  # from the given points, past which a row is fitted anew; and from such a fit, where that ends
FAR_OFF = 25.0  # past which that is done even if the model sees no face


def place_points(footage: Footage, video: EditedVideo, correction: Correction, new_id: NewId) -> list[int]:
    assert correction.frame is not None
    if correction.frame not in video.frames.frame:
        return []
    index, points = int(video.frames.rows_of(correction.frame)), np.array(correction.points, np.float32)
    track, row = _meant(video, correction, points)
    is_by_hand = correction.action == "points"
    if row is not None and not is_by_hand:  # A new tracking has found that face by itself.
        return [int(video.boxes.track[row])]
    stored = None if row is None else video.faces(np.array([row]))
    if (
        stored is not None
        and stored.source[0] != "interpolated"
        and (stored.points == rounded(points, PIXEL_STEPS)).all()
    ):
        checked = with_column(with_column(video.table(np.array([row])), "source", [CORRECTED]), "confidence", [1.0])
        video.replace(np.array([row]), checked)
        return [int(stored.track[0])]

    given = footage.in_square(points)
    error = np.inf if stored is None else error_by_size(footage.in_square(stored.points[0]), given)
    if error > WRONG:
        (frame,), seed = footage.frames(np.array([index])), footage.model.uncorrected(given[None])[0]
        fit = fit_near(footage.aligner, frame, seed)
        if error > FAR_OFF or (fit is not None and error_by_size(fit.shape, seed) < error / 2):
            start = Followed(index, frame, fit or footage.aligner.assessed(frame, seed))
            track = _follow_both_ways(footage, video, start, fit is not None, track, new_id)
    assert track is not None
    if is_by_hand:
        carry(footage, video, correction, track, given)
    return [track]


def _meant(video: EditedVideo, correction: Correction, points: Array) -> tuple[int | None, int | None]:
    """The track, and its row in that frame: the one that was moved, or else any that lies where the points do."""
    assert correction.frame is not None
    named = video.boxes.rows_at(Boxes.unpacked(correction.places))
    tracks = video.boxes.track[named[named >= 0]].tolist()
    row = video.row_at(tracks[0], correction.frame) if tracks else None
    if row is None and (there := video.boxes.rows_at(Boxes.around(correction.frame, points))[0]) >= 0:
        row, tracks = int(there), [int(video.boxes.track[there])]
    return next(iter(tracks), None), row


def _follow_both_ways(
    footage: Footage, video: EditedVideo, start: Followed, is_fitted: bool, track: int | None, new_id: NewId
) -> int:
    """Until the face is lost or has a right row. Gives its track, which is the one that it meets if it has none."""
    model, frames, met = footage.model, video.frames, []
    new = NewRows(video, model, footage.settings.smooth)
    new.add(*start)
    is_in_reach = (frames.shot == frames.shot[start.at]) & (abs(frames.time - frames.time[start.at]) <= FOLLOW_SECONDS)
    reach = np.flatnonzero(is_in_reach)

    def place_of(seen: Followed) -> Boxes:
        return Boxes.around(int(frames.frame[seen.at]), to_xy(seen.frame.geometry.to_output(seen.fit.shape)))

    def goes_on(seen: Followed) -> bool:
        there = int(video.boxes.rows_at(place_of(seen))[0])
        if there >= 0 and video.boxes.track[there] != track:
            met.append(int(video.boxes.track[there]))
            return False
        own = None if track is None else video.row_at(track, frames.frame[seen.at])
        return own is None or not _is_right(footage, video.faces(np.array([own])), seen.fit)

    ends = []
    for indices in reach[reach < start.at][::-1], reach[reach > start.at]:
        seen = start
        for seen in takewhile(goes_on, follow(footage, start, is_fitted, indices)):
            if not any(emptied.rows_at(place_of(seen))[0] >= 0 for emptied in video.emptied):
                new.add(*seen)
        ends.append(place_of(seen))
    numbers = frames.frame[new.indices]
    if track is None:
        candidates = [*met, *_tracks_near(video, ends)]
        free = (one for one in candidates if not np.isin(numbers, video.frames_of(one)).any())
        track = next(free, None)
    if track is None:
        track = new_id()
    shapes = np.array([fit.shape for fit in new.fits], np.complex64)
    if footage.settings.smooth:
        confidences = np.array([fit.confidence for fit in new.fits], np.float32)
        smoother = Smoother(model.cascade.mean, model.markup)
        shapes = smoother(frames.time[new.indices], shapes, confidences, np.ones(len(shapes), bool))
    sources = ["detected" if index == start.at else "tracked" for index in new.indices]
    wrong = video.rows_of(track)[np.isin(video.frames_of(track), numbers)]
    video.replace(wrong, new.table(track, model.corrected(shapes), sources, {}))
    return track


def _is_right(footage: Footage, stored: Landmarks, fit: Fit) -> bool:
    shape = footage.model.uncorrected(footage.in_square(stored.points))[0]
    return bool(stored.source[0] == CORRECTED or error_by_size(shape, fit.shape) < AGREEING)


def _tracks_near(video: EditedVideo, places: list[Boxes]) -> list[int]:
    """Those of the same shot that are in one of these places shortly before or after, the nearest in time first."""
    boxes, frames, tracks = video.boxes, video.frames, list[tuple[float, int]]()
    indices = frames.rows_of(boxes.frame)
    for place in places:
        index = frames.rows_of(place.frame[0])
        seconds = np.where(
            frames.shot[indices] == frames.shot[index], abs(frames.time[indices] - frames.time[index]), np.inf
        )
        near = np.flatnonzero(seconds <= NEAR_SECONDS)
        near = near[place.rows_at(boxes.take(near)._replace(frame=np.full(len(near), place.frame[0]))) >= 0]
        tracks += zip(seconds[near].tolist(), boxes.track[near].tolist(), strict=True)
    return list(dict.fromkeys(track for _, track in sorted(tracks)))
