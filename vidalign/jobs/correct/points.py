"""Puts given points into their frame. Where the track was lost or wrong, the face is first followed from there."""

import numpy as np

from vidalign.geometry.arrays import PIXEL_STEPS, Array, error_by_size, rounded
from vidalign.geometry.frame import Frame
from vidalign.jobs.correct.carrying import carry
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.filling import follow_both_ways
from vidalign.jobs.correct.following import Followed, fit_near
from vidalign.jobs.correct.footage import Footage
from vidalign.jobs.correct.tracks import NewId
from vidalign.models.model import Model
from vidalign.store.boxes import Boxes
from vidalign.store.corrections import Correction
from vidalign.store.schema import CORRECTED, with_column
from vidalign.track.smoothing import Smoother

# How far a row is from the given points, in percent of the face's size:
WRONG = 8.0  # past which the face is followed anew, if the model fits it far better from those
FAR_OFF = 25.0  # past which it is in any case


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
    is_unmoved = stored is not None and (stored.points == rounded(points, PIXEL_STEPS)).all()
    if stored is not None and is_unmoved and stored.source[0] != "interpolated":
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
            track = follow_both_ways(footage, video, start, fit is not None, track, new_id)
    assert track is not None
    if is_by_hand:
        carry(footage, video, correction, track, given)
    return [track]


def warm_up(model: Model) -> None:
    """Kernels are loaded when they are first called."""
    shapes, every = np.tile(model.cascade.mean, (3, 1)), np.ones(3, bool)
    fit_near(model.aligner(), Frame.of(np.zeros((8, 8), np.uint8)), shapes[0])
    Smoother(shapes[0], model.markup)(np.arange(3.0), shapes, every.astype(np.float32), every)


def _meant(video: EditedVideo, correction: Correction, points: Array) -> tuple[int | None, int | None]:
    """The track, and its row in that frame: the one that was moved, or else any that lies where the points do."""
    assert correction.frame is not None
    named = video.boxes.rows_at(Boxes.unpacked(correction.places))
    tracks = video.boxes.track[named[named >= 0]].tolist()
    row = video.row_at(tracks[0], correction.frame) if tracks else None
    if row is None and (there := video.boxes.rows_at(Boxes.around(correction.frame, points))[0]) >= 0:
        row, tracks = int(there), [int(video.boxes.track[there])]
    return next(iter(tracks), None), row
