"""Sets the thresholds on a detector's score, on photos that were kept out of its training."""

from collections.abc import Sequence

import numpy as np

from vidalign.geometry.arrays import Grey
from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.models.thresholds import Thresholds

SMALLEST = 24  # pixels
MIN_SCORE = 0.1


def thresholds_for(model: Model, faceless: Sequence[Grey]) -> Thresholds:
    """Each lets a stated share of these photos pass: many where that only costs time, and few where it gives rows."""
    scores = [model.detector.detect(Frame.of(photo), SMALLEST, MIN_SCORE).scores.max(initial=0) for photo in faceless]

    def passed_by(share: float) -> float:
        return round(max(MIN_SCORE, float(np.quantile(scores, 1 - share))), 2)

    return Thresholds(
        min_score_to_keep=passed_by(0.5),
        min_score_to_align=passed_by(0.3),
        min_score_in_the_dark=passed_by(0.1),
        min_score_clear=passed_by(0.05),
    )
