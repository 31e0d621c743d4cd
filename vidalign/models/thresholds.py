"""Thresholds on the detector's score. Every retraining moves them, so they belong to the model.

The defaults suit the detectors of 0.1 and 0.2.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    # From which a place that the detector finds is aligned. Lower finds more profiles, and aligns more clutter.
    min_score_to_align: float = 0.5
    # From which a place is worth more: a wide search if it fits badly, and any fit at all in a coarse or a turned
    # scan, where new faces are rare and clutter is not.
    min_score_clear: float = 0.7
    # From which the detector's check of a followed face counts as seeing it. The place is known, so less will do.
    min_score_to_keep: float = 0.4
    # The same for a dark face, for which the detector alone speaks.
    min_score_in_the_dark: float = 0.65


# Models of 0.2 state these too. They are still part of such a model's identity, but nothing reads them.
RETIRED = {
    "even_likeness", "min_confidence_single_start", "min_evidence_to_confirm", "min_evidence_to_start",
    "min_evidence_turned", "min_likeness_unchanged", "min_presence_briefly_undetected", "min_presence_detected",
    "min_presence_long_undetected", "min_presence_rarely_checked", "min_presence_trusted", "min_presence_undetected",
    "min_score_plus_confidence", "presence_in_the_dark",
}  # fmt: skip
