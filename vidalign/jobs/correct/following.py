"""Follows a face from one frame in which a person has shown it, also where the model does not take it for one."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.align.aligner import Aligner, Fit
from vidalign.align.tile import FACE, cut
from vidalign.detect.detections import Place
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, error_by_size, to_xy
from vidalign.geometry.frame import Frame
from vidalign.jobs.correct.footage import Footage
from vidalign.models.finding import face_at
from vidalign.models.photo import align_near
from vidalign.track.detection import detect_near

MIN_PRESENCE, MIN_PRESENCE_DETECTED = 0.6, 0.1  # from which the model's fit is taken
# In percent of the face's size:
MAX_FIT_DISTANCE = 25.0  # from its seed, past which a fit is of something else
MAX_RETURN = 3.0  # by which a shape that went by its pixels alone moves towards a fit, in one frame
# Correlations with the last sure picture of the face: for a match to be followed by itself, and to seed a fit.
MIN_LIKENESS, MIN_LIKENESS_TO_SEED = 0.85, 0.6
PICTURE, SEARCHED, COARSENESS = 48, 88, 2  # sides in pixels, each of which is so many of a tile's
LEAST_CLICKED, SIZE_STEP, MIN_SCORE = 16.0, 1.5, 0.2


class Followed(NamedTuple):
    at: int  # its frame's index
    frame: Frame
    fit: Fit


class FacePicture(NamedTuple):
    pixels: Grey
    mask: Grey  # Without it, a profile would follow what is behind it.


def fit_near(aligner: Aligner, frame: Frame, seed: Shape, min_presence: float = MIN_PRESENCE) -> Fit | None:
    fit = aligner.follow(frame, aligner.follow(frame, seed).shape)
    return fit if fit.presence >= min_presence and error_by_size(fit.shape, seed) < MAX_FIT_DISTANCE else None


def _detected_near(footage: Footage, frame: Frame, seed: Shape) -> Fit | None:
    """The forests are unsure of profiles and masks, so there the detector decides."""
    seen = detect_near(footage.model, frame, seed)
    if seen is None or seen.score < footage.model.thresholds.min_score_to_keep:
        return None
    fits = (fit_near(footage.aligner, frame, start, MIN_PRESENCE_DETECTED) for start in (seed, seen.rough))
    near = [fit for fit in fits if fit is not None and error_by_size(fit.shape, seed) < 2 * MAX_FIT_DISTANCE]
    return max(near, key=lambda fit: fit.presence, default=None)


def follow(footage: Footage, start: Followed, is_fitted: bool, indices: Array) -> Iterator[Followed]:
    """Through these frames, which lead away from the start, until the face is lost."""
    aligner, shape = footage.aligner, start.fit.shape
    picture = _face_picture(aligner, start.frame, shape)
    for index, frame in footage.walk(indices):
        moved, likeness = _matched(aligner, frame, shape, picture)
        seed = moved if likeness >= MIN_LIKENESS_TO_SEED else shape
        fit = fit_near(aligner, frame, seed) or _detected_near(footage, frame, seed)
        if fit is None and likeness < MIN_LIKENESS:
            return
        if fit is None:
            fit, is_fitted = aligner.assessed(frame, moved), False
        else:
            distance = float(error_by_size(fit.shape, moved))
            is_fitted = is_fitted or distance <= MAX_RETURN or likeness < MIN_LIKENESS
            if not is_fitted:
                fit = aligner.assessed(frame, moved + (fit.shape - moved) * (MAX_RETURN / distance))
            picture = _face_picture(aligner, frame, fit.shape)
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


def _face_picture(aligner: Aligner, frame: Frame, shape: Shape) -> FacePicture:
    scale_rotation, shift = aligner.pose(shape)
    outline = cv2.convexHull(to_xy((shape - shift) / (scale_rotation * COARSENESS)) + (PICTURE - 1) / 2)
    mask = np.zeros((PICTURE, PICTURE), np.uint8)
    cv2.fillConvexPoly(mask, outline.round().astype(np.int32), (1,))
    return FacePicture(_picture(aligner, frame, shape, PICTURE), mask)


def _matched(aligner: Aligner, frame: Frame, shape: Shape, picture: FacePicture) -> tuple[Shape, float]:
    """The shape, shifted to where the frame looks most like the picture; and how alike that is."""
    around = _picture(aligner, frame, shape, SEARCHED)
    scores = cv2.matchTemplate(around, picture.pixels, cv2.TM_CCOEFF_NORMED, mask=picture.mask)
    scores = np.where(np.abs(scores) <= 1.01, scores, 0)  # Flat pixels give no number.
    _, likeness, _, (x, y) = cv2.minMaxLoc(scores)
    step = complex(x, y) - (SEARCHED - PICTURE) / 2 * (1 + 1j)
    if min(x, y) > 0 and max(x, y) < len(scores) - 1:
        step += complex(_peak(scores[y, x - 1 : x + 2]), _peak(scores[y - 1 : y + 2, x]))
    return shape + step * COARSENESS * aligner.pose(shape)[0], likeness


def _peak(three: Array) -> float:
    """Of the parabola through them, from the middle one."""
    before, middle, after = three.tolist()
    return float((after - before) / max(2 * (2 * middle - before - after), 1e-9))
