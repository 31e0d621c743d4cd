"""The tracker's thresholds on what a model puts out. Every retraining moves them, so they belong to the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """A *score* is the detector's, *presence* and *confidence* are a fit's, and *likeness* compares two appearances.

    *Evidence* is the score plus half the presence: the detector and the forests make different mistakes.
    """

    # From which a place that the detector finds is aligned. Lower finds more profiles, and aligns more clutter.
    min_score_to_align: float = 0.5
    # From which a place is worth more: a wide search if it fits badly, and any fit at all in a coarse or a turned
    # scan, where new faces are rare and clutter is not.
    min_score_clear: float = 0.7
    # From which the detector's check of a followed face counts as seeing it. The place is known, so less will do.
    min_score_to_keep: float = 0.4
    # The same for a dark face, for which the detector alone speaks.
    min_score_in_the_dark: float = 0.65
    # From which a track is begun. It is followed on probation, which costs time but gives no rows.
    min_evidence_to_start: float = 0.8
    # The mean over its probation, from which a track is reported. This is what keeps dogs and walls out.
    min_evidence_to_confirm: float = 1.05
    # The same for a face that is tilted, or does not lie as the others in view do, or is alone and not upright.
    min_evidence_turned: float = 1.3
    # The same mean, of the score plus the confidence. A dog or the back of a head may have presence, but fits badly.
    min_score_plus_confidence: float = 1.0
    # The least that a face counts as having where it is too dark for the forests, which then see mostly noise.
    presence_in_the_dark: float = 0.5
    # From which a fit is kept where the detector sees a face. Masks and profiles have little presence.
    min_presence_detected: float = 0.02
    # From which a fit is kept for a moment without the detector, as in a blur.
    min_presence_briefly_undetected: float = 0.25
    # From which it is kept for some seconds without the detector. Under this, a shape may be sliding off its face.
    min_presence_undetected: float = 0.6
    # From which it is kept for longer still. A shape that has settled on a pattern must not stay there for ever.
    min_presence_long_undetected: float = 0.98
    # From which a fit is taken as it is, with no search and no early check by the detector.
    min_presence_trusted: float = 0.85
    # From which the detector checks a face half as often. Most frames are above it, so it sets the usual cost.
    min_presence_rarely_checked: float = 0.995
    # From which a new face's first fit is not tried again from many starts.
    min_confidence_single_start: float = 0.85
    # At which one person and two are equally likely, for a face that returns.
    even_likeness: float = 0.76
    # Under which, within two seconds of one track, the pictures are searched for a change of person. Higher costs time.
    min_likeness_unchanged: float = 0.8


# A format 1 model has no confidence in a profile, so there the score must do nearly alone.
FORMAT1_THRESHOLDS = Thresholds(min_evidence_to_start=0.9, min_evidence_to_confirm=1.12, min_score_plus_confidence=0.85)
