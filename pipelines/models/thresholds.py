"""Sets the tracker's thresholds that depend on how boldly a detector scores, on photos that were kept out of training.

The others are about calibrated probabilities and likeness, and keep their defaults.
"""

from collections.abc import Sequence

import numpy as np

from vidalign.arrays import Array, Grey
from vidalign.detect.entry import rough_shapes
from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.models.thresholds import Thresholds

SMALLEST = 24  # pixels
MIN_SCORE = 0.1


def thresholds_for(model: Model, faceless: Sequence[Grey]) -> Thresholds:
    """Each lets a stated share of these photos pass: many where that only costs time, and few where it gives rows."""
    score, presence, confidence = _strongest_places(model, faceless).T
    evidence = score + presence / 2

    def passed_by(share: float, values: Array) -> float:
        return round(max(MIN_SCORE, float(np.quantile(values, 1 - share))), 2)

    return Thresholds(
        min_score_to_keep=passed_by(0.5, score),
        min_score_to_align=passed_by(0.3, score),
        min_score_in_the_dark=passed_by(0.1, score),
        min_score_clear=passed_by(0.05, score),
        min_evidence_to_start=passed_by(0.05, evidence),
        min_score_plus_confidence=passed_by(0.03, score + confidence),
        min_evidence_to_confirm=passed_by(0.005, evidence),
        min_evidence_turned=passed_by(0, evidence),
    )


def _strongest_places(model: Model, photos: Sequence[Grey]) -> Array:
    """(photos, 3) the score, presence and confidence of the place in each photo that most resembles a face."""
    aligner, rows = model.aligner(), np.zeros((len(photos), 3))
    for row, photo in zip(rows, photos, strict=True):
        frame = Frame.of(photo)
        found = model.detector.detect(frame, SMALLEST, MIN_SCORE)
        for rough, score in zip(rough_shapes(found, model.entry)[:3], found.scores, strict=False):
            fit = aligner.follow(frame, aligner.follow(frame, rough).shape)
            if score + fit.presence / 2 > row[0] + row[1] / 2:
                row[:] = score, fit.presence, fit.confidence
    return rows
