"""Gives a row the points that a person has placed, and lets its neighbours follow."""

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.geometry.arrays import Shape
from vidalign.geometry.frame import Frame
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.footage import Footage
from vidalign.jobs.correct.measuring import NewRows
from vidalign.jobs.correct.moves import carried
from vidalign.jobs.correct.reach import fading
from vidalign.measures import SOUND_MEASURES
from vidalign.store.arrays import Landmarks
from vidalign.store.corrections import Correction
from vidalign.store.schema import CORRECTED


def carry(footage: Footage, video: EditedVideo, correction: Correction, track: int, given: Shape) -> None:
    rows, own = video.rows_of(track), int(np.argmax(video.frames_of(track) == correction.frame))
    indices = video.frames.rows_of(video.frames_of(track))
    is_corrected = np.asarray(video.landmarks["source"].take(rows)) == CORRECTED
    before = fading(video.frames, indices[own::-1], is_corrected[own::-1], correction.previous_frame)
    after = fading(video.frames, indices[own:], is_corrected[own:], correction.next_frame)
    reached, own = slice(own + 1 - len(before), own + len(after)), len(before) - 1
    rows, indices = rows[reached], indices[reached]

    faces, frames = video.faces(rows), footage.frames(indices)
    shapes, mean = footage.in_square(faces.points), footage.model.cascade.mean
    earlier = carried(mean, frames[own::-1], shapes[own::-1], given, before)[:0:-1]
    shapes = np.concatenate([earlier, given[None], carried(mean, frames[own:], shapes[own:], given, after)[1:]])

    is_own = np.arange(len(faces)) == own
    faces.source, faces.confidence = np.where(is_own, CORRECTED, faces.source), np.where(is_own, 1, faces.confidence)
    moved = np.flatnonzero(np.append(before[:0:-1], after))
    new = NewRows(video, footage.model, footage.settings.smooth)
    for row in moved.tolist():
        new.add(indices[row], frames[row], _assessed(footage, frames[row], shapes[row], faces[row : row + 1]))
    heard = {column.name: getattr(faces, column.name)[moved] for one in SOUND_MEASURES for column in one.columns}
    video.replace(rows[moved], new.table(track, shapes[moved], faces.source[moved].tolist(), heard))


def _assessed(footage: Footage, frame: Frame, shape: Shape, stored: Landmarks) -> Fit:
    """Moving points hides nothing. The model may doubt a person's way of placing them, so confidence never falls."""
    fit = footage.aligner.assessed(frame, footage.model.uncorrected(shape[None])[0])
    visibility = stored.mouth_visible[0], stored.left_eye_visible[0], stored.right_eye_visible[0]
    is_filled = stored.source[0] == "interpolated"
    return fit._replace(
        confidence=stored.confidence[0] if is_filled else max(fit.confidence, stored.confidence[0]),
        visibility=fit.visibility if np.isnan(visibility).any() else visibility,
    )
