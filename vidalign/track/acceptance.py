"""Whether a track is a face at all. The detector and the forests make different mistakes, so both are heard."""

import math
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from vidalign.geometry.arrays import Grey
from vidalign.track.tracklets import Sighting

# Log odds from which a tracklet is begun, from which it is followed past its probation, and from which it is reported.
TO_BEGIN, TO_KEEP, TO_REPORT = -2.5, -1.2, 0.15
CHECKS = 4  # consecutive looks of the detector, over which the log odds are averaged
LUCK = 0.8  # that the best such run may have had, since foliage too has its moments
DOUBT = 0.02  # that is left in any score or presence
EYES = np.s_[11:24, 13:35]  # the part of a head's picture that no mask covers
FLAT = 0.025  # of the range of tones there
QUARTER = math.pi / 2
MAX_TILT = 0.65  # radians from a quarter turn, up to which a face lies that way


def face_cues(seen: Sighting, others: Iterable[Sighting]) -> dict[str, float]:
    """Of a sighting that the detector has looked at. `others` are the faces in view beside it, or else before it."""
    return {
        "bias": 1.0,
        "detector": _log_odds(seen.score or 0.0),
        "forests": 0.0 if seen.dark else _log_odds(seen.fit.presence),
        "dark": float(seen.dark),
        "drawn": _flat_share(seen.head[EYES]),
        "turned_alone": float(not any(_lies_at(seen, turns) for turns in [_turns(other) for other in others] or [0])),
    }


def best_log_odds(sightings: Iterable[Sighting]) -> float:
    """On the whole, or where it was clearest: one clear second makes a face of a track, however hard the rest is."""
    checks = [seen.log_odds for seen in sightings if seen.log_odds is not None]
    runs = [sum(checks[first : first + CHECKS]) / CHECKS - LUCK for first in range(len(checks) - CHECKS + 1)]
    return max([fmean(checks), *runs]) if checks else -math.inf


def _log_odds(probability: float) -> float:
    return math.log((probability + DOUBT) / (1 - probability + DOUBT))


def _flat_share(pixels: Grey) -> float:
    """Of one tone, as the ground of a logo is. Skin is shaded."""
    tones = np.sort(pixels, axis=None).astype(np.int16)
    middle, spread = tones[len(tones) // 2], tones[-1] - tones[0]
    return float(np.count_nonzero(np.abs(tones - middle) < FLAT * spread) / len(tones)) ** 2


def _turns(seen: Sighting) -> int:
    return round(seen.roll / QUARTER) % 4


def _lies_at(seen: Sighting, turns: int) -> bool:
    return abs(math.remainder(seen.roll - turns * QUARTER, math.tau)) < MAX_TILT
