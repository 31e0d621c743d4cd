"""Whether the detector and the forests together see a face. They make different mistakes."""

from statistics import fmean

from vidalign.models.thresholds import Thresholds
from vidalign.track.tracks import Observation, Track

MAX_USUAL_TILT = 25  # degrees. A shape on clutter tilts until the detector likes it, and faces seldom do.


def is_promising(first: Observation, score: float, thresholds: Thresholds) -> bool:
    """Whether a new face is worth following."""
    presence = first.fit.presence
    return presence >= thresholds.min_presence_detected and score + presence / 2 >= thresholds.min_evidence_to_start


def is_face(track: Track, thresholds: Thresholds, lies_as_usual: bool) -> bool:
    """Whether a track on probation is worth reporting."""
    if not track.scores:
        return False
    observations = track.observations.values()
    score = fmean(track.scores)
    evidence = score + fmean(observation.fit.presence for observation in observations) / 2
    is_usual = lies_as_usual and fmean(observation.tilt for observation in observations) < MAX_USUAL_TILT
    if evidence < (thresholds.min_evidence_to_confirm if is_usual else thresholds.min_evidence_turned):
        return False
    dark = fmean(observation.dark for observation in observations) > 0.5
    confidence = fmean(observation.fit.confidence for observation in observations)
    return dark or score + confidence >= thresholds.min_score_plus_confidence
