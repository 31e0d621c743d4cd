"""Follows a face from one frame in which a person has shown it, also where the model does not take it for one."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.align.aligner import Aligner, Fit
from vidalign.align.tile import FACE, cut
from vidalign.detect.detections import Place
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.jobs.correct.footage import Footage
from vidalign.models.finding import face_at
from vidalign.models.photo import align_near

MIN_PRESENCE = 0.6  # from which the model's fit is taken
# In percent of the face's size:
MAX_FIT_DISTANCE = 25.0  # from its seed, past which a fit is of something else
MAX_RETURN = 3.0  # by which a shape that went by its pixels alone moves towards a fit, in one frame
MIN_LIKENESS = 0.7  # the correlation with the last sure picture of the face, down to which pixels alone are followed
PICTURE, SEARCHED, COARSENESS = 40, 80, 2  # sides in pixels, each of which is so many of a tile's
LEAST_CLICKED, SIZE_STEP, MIN_SCORE = 16.0, 1.5, 0.2


class Followed(NamedTuple):
    at: int  # its frame's index
    frame: Frame
    fit: Fit


def fit_near(aligner: Aligner, frame: Frame, seed: Shape) -> Fit | None:
    fit = aligner.follow(frame, aligner.follow(frame, seed).shape)
    return fit if fit.presence >= MIN_PRESENCE and error_by_size(fit.shape, seed) < MAX_FIT_DISTANCE else None


def follow(footage: Footage, start: Followed, is_fitted: bool, indices: Array) -> Iterator[Followed]:
    """Through these frames, which lead away from the start, until the face is lost."""
    aligner, shape = footage.aligner, start.fit.shape
    picture = _picture(aligner, start.frame, shape, PICTURE)
    for index, frame in footage.walk(indices):
        moved, likeness = _matched(aligner, frame, shape, picture)
        fit = fit_near(aligner, frame, moved if likeness >= MIN_LIKENESS else shape)
        if fit is None and likeness < MIN_LIKENESS:
            return
        if fit is None:
            fit, is_fitted = aligner.assessed(frame, moved), False
        else:
            distance = float(error_by_size(fit.shape, moved))
            is_fitted = is_fitted or distance <= MAX_RETURN or likeness < MIN_LIKENESS
            if not is_fitted:
                fit = aligner.assessed(frame, moved + (fit.shape - moved) * (MAX_RETURN / distance))
            picture = _picture(aligner, frame, fit.shape, PICTURE)
        if not (0 < fit.shift.real < frame.geometry.width and 0 < fit.shift.imag < frame.geometry.height):
            return
        shape = fit.shape
        yield Followed(index, frame, fit)


def face_in(footage: Footage, frame: Frame, corners: Shape) -> Shape | None:
    """The face in a rough box, given by two corners; or, if they are one point, the face that is under it."""
    model, aligner, centre = footage.model, footage.aligner, complex(corners.mean())
    size = float(np.sqrt(bounds(corners)[2:].prod()))
    is_click, largest = size < LEAST_CLICKED / 2, min(frame.geometry.width, frame.geometry.height)
    sizes = np.exp(np.arange(*np.log([LEAST_CLICKED, largest * SIZE_STEP, SIZE_STEP]))).tolist() if is_click else [size]
    seen = [face for size in sizes if (face := face_at(model, frame, Place(centre, size, 1), MIN_SCORE))]
    seen = [face for face in seen if _covers(face.rough, centre)]
    if seen:
        return align_near(model, aligner, frame, max(seen, key=lambda face: face.score).rough).shape
    fits = [align_near(model, aligner, frame, model.cascade.mean * (size / FACE) + centre) for size in sizes]
    fit = max((fit for fit in fits if _covers(fit.shape, centre)), key=lambda fit: fit.presence, default=None)
    return None if fit is None or (is_click and fit.presence < MIN_PRESENCE) else fit.shape


def _covers(shape: Shape, point: complex) -> bool:
    """The forehead counts too."""
    return bool(abs(shape.mean() - point) < 0.8 * bounds(shape)[2:].max())


def _picture(aligner: Aligner, frame: Frame, shape: Shape, side: int) -> Grey:
    scale_rotation, shift = aligner.pose(shape)
    return cut(frame, scale_rotation * COARSENESS, shift, side)


def _matched(aligner: Aligner, frame: Frame, shape: Shape, picture: Grey) -> tuple[Shape, float]:
    """The shape, shifted to where the frame looks most like the picture; and how alike that is."""
    scores = cv2.matchTemplate(_picture(aligner, frame, shape, SEARCHED), picture, cv2.TM_CCOEFF_NORMED)
    _, likeness, _, (x, y) = cv2.minMaxLoc(scores)
    step = complex(x, y) - (SEARCHED - PICTURE) / 2 * (1 + 1j)
    if min(x, y) > 0 and max(x, y) < len(scores) - 1:
        step += complex(_peak(scores[y, x - 1 : x + 2]), _peak(scores[y - 1 : y + 2, x]))
    return shape + step * COARSENESS * aligner.pose(shape)[0], likeness if picture.std() > 1 else 0.0


def _peak(three: Array) -> float:
    """Of the parabola through them, from the middle one."""
    before, middle, after = three.tolist()
    return float((after - before) / max(2 * (2 * middle - before - after), 1e-9))
