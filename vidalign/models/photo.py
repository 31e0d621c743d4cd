"""Finds and aligns the faces of one picture."""

import threading

import numpy as np

from vidalign.align.aligner import NUDGES, Aligner, Fit
from vidalign.align.starts import Spread
from vidalign.detect.detections import Place
from vidalign.geometry.arrays import Shape, bounds, error_by_size, overlaps
from vidalign.geometry.frame import Frame
from vidalign.models.finding import Candidate, face_at, find_faces
from vidalign.models.model import Model
from vidalign.refine.ensemble import Patch
from vidalign.settings import smallest_face

MIN_SCORE = 0.3  # the detector's score from which a place is aligned
# Evidence is that score, plus a quarter each of a fit's presence and confidence.
MIN_EVIDENCE = 0.75  # from which a face is reported
MIN_EVIDENCE_TO_SEARCH, MIN_EVIDENCE_TO_FINISH = 0.5, 0.65  # from which its fits so far are worth more of them
MIN_PRESENCE, MIN_SCORE_ALONE = 0.1, 0.86  # it needs one of these too: a pet's face may score well, but hardly fits
# The detector's points may be far off on a profile, so a fit under this confidence is sought from many starts.
MIN_CONFIDENCE_UNSEARCHED = 0.5
MAX_DISAGREEMENT = 3.0  # So is one that lies this many percent of its size from the fit in a mirror.
SPREAD = Spread(starts=32, shift=7, scale=0.06, roll=0.1)
WIDE_SPREAD = Spread(starts=48, shift=28, scale=0.1, roll=0.15)
LARGER = 1.45  # where that fails too, the box may hold only a part of the face, so one this much larger is tried
MIN_GAIN = 0.1  # in confidence, for which the larger one is taken
LEAST_WEIGHT = 0.01  # of a fit in a mean, where the model has no confidence in any

_of_thread = threading.local()


def align_photo(model: Model, frame: Frame, min_face: float | None = None) -> list[Fit]:
    """Every face, the largest first, in square coordinates."""
    aligner = _aligner_of(model)
    smallest = smallest_face(min_face, frame.geometry.width, frame.geometry.height)
    candidates = find_faces(model, frame, smallest, MIN_SCORE, all_turns=False, thorough=True)
    fits: list[Fit] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        fit = _face_of(model, aligner, frame, candidate)
        if fit is None:
            continue
        if not fits or overlaps(bounds(fit.shape)[None], bounds(np.array([f.shape for f in fits]))).max() <= 0.5:
            fits.append(_refined(model, aligner, frame, fit))
    fits = [fit._replace(shape=model.corrected(fit.shape[None])[0]) for fit in fits]
    return sorted(fits, key=lambda fit: -bounds(fit.shape)[2:].prod())


def align_near(model: Model, aligner: Aligner, frame: Frame, rough: Shape) -> Fit:
    return _refined(model, aligner, frame, _fitted(model, aligner, frame, rough))


def _fitted(model: Model, aligner: Aligner, frame: Frame, rough: Shape) -> Fit:
    first = aligner.fits_near(frame, rough, NUDGES[:1])
    return _finished(model, aligner, frame, _searched(aligner, frame, rough, first))


def _aligner_of(model: Model) -> Aligner:
    """Making one takes as long as three fits, so each thread keeps its last."""
    aligner: Aligner | None = getattr(_of_thread, "aligner", None)
    if aligner is None or aligner.cascade is not model.cascade:
        aligner = _of_thread.aligner = model.aligner()
    return aligner


def _face_of(model: Model, aligner: Aligner, frame: Frame, candidate: Candidate) -> Fit | None:
    def evidence(fits: list[Fit]) -> float:
        return candidate.score + max(fit.presence + fit.confidence for fit in fits) / 4

    fits = aligner.fits_near(frame, candidate.rough, NUDGES[:1])
    if evidence(fits) < MIN_EVIDENCE_TO_SEARCH:
        return None
    fits = _searched(aligner, frame, candidate.rough, fits)
    if evidence(fits) < MIN_EVIDENCE_TO_FINISH:
        return None
    fit = _finished(model, aligner, frame, fits)
    if fit.confidence < MIN_CONFIDENCE_UNSEARCHED:
        larger = face_at(model, frame, Place(candidate.centre, LARGER * candidate.size, 1), MIN_SCORE)
        other = _fitted(model, aligner, frame, larger.rough) if larger else fit
        if other.confidence > fit.confidence + MIN_GAIN:
            fit = other
    is_seen = fit.presence >= MIN_PRESENCE or candidate.score >= MIN_SCORE_ALONE
    return fit if is_seen and evidence([fit]) >= MIN_EVIDENCE else None


def _searched(aligner: Aligner, frame: Frame, rough: Shape, first: list[Fit]) -> list[Fit]:
    """The `first` two fits, or if those are doubtful, one from many starts."""
    is_confident = max(fit.confidence for fit in first) >= MIN_CONFIDENCE_UNSEARCHED
    if is_confident and error_by_size(first[0].shape, first[1].shape) <= MAX_DISAGREEMENT:
        return first
    fit = aligner.initialize(frame, rough, SPREAD, np.random.default_rng(0))
    if fit.confidence < MIN_CONFIDENCE_UNSEARCHED:
        wider = aligner.initialize(frame, rough, WIDE_SPREAD, np.random.default_rng(0))
        if wider.confidence >= MIN_CONFIDENCE_UNSEARCHED:
            return [wider]
    return [fit]


def _finished(model: Model, aligner: Aligner, frame: Frame, fits: list[Fit]) -> Fit:
    """The weighted mean of these, and of more around the best of them."""
    fits = fits + aligner.fits_near(frame, max(fits, key=lambda fit: fit.confidence).shape, NUDGES[1:])
    weights = [fit.confidence + LEAST_WEIGHT for fit in fits]
    shape = np.average([fit.shape for fit in fits], axis=0, weights=weights).astype(np.complex64)
    return aligner.assessed(frame, shape)


def _refined(model: Model, aligner: Aligner, frame: Frame, fit: Fit) -> Fit:
    if model.ensemble is None:
        return fit
    mirror = model.markup.mirrored
    patches = [Patch.at(aligner, frame, fit.shape), Patch.at(aligner, frame.mirrored(), mirror(fit.shape))]
    straight, flipped = model.ensemble.refine(patches)
    return aligner.assessed(frame, (straight + mirror(flipped)) / 2)
