"""Fits one face in one frame: from the detector's points, or seeded by a neighbouring frame."""

import math

import cv2
import numpy as np

from vidalign.align.aligner import Fit
from vidalign.align.starts import Spread
from vidalign.align.tile import FACE
from vidalign.geometry.arrays import Shape
from vidalign.geometry.frame import Frame
from vidalign.models.finding import MIN_SURE_SCORE, Candidate
from vidalign.models.model import Model
from vidalign.shots.thumbnails import contrast
from vidalign.shots.timing import passes_tick
from vidalign.track.detection import detect_near
from vidalign.track.history import Held
from vidalign.track.likeness import head_picture
from vidalign.track.tracklets import FoundBy, Lately, Sighting, Tracklet

# Of presence: from which a fit needs no help, may do without the detector, and is worth anything even with it.
SURE, LIKELY, POSSIBLE = 0.85, 0.6, 0.02
# The longer the detector has not seen a face, the surer the forests must be: seconds, and the presence up to then.
UNDETECTED = (0.5, 0.25), (3.0, LIKELY), (math.inf, 0.98)
SETTLED = 1.5  # log odds from which a tracklet is a face, so that the detector need only see it
SUDDEN_FALL = 0.25  # of presence, from which a fit may have slipped
CLEARLY_BETTER = 0.15  # by which another fit must beat the seeded one
SURE_CHECK_SECONDS, DOUBTFUL_CHECK_SECONDS = 1.0, 0.25  # between the detector's looks at a face
SEARCH_SECONDS = 0.3  # between searches from many starts
MAX_OFF_CENTRE = 0.08  # face widths from its seed, past which a fit is repeated from where it ended
DARK_LUMA, DARK_CONTRAST = 55, 7  # grey levels: the mean and the deviation of a face's pixels
RECENT_FRAMES, MAX_RECENT_GROWTH = 8, 0.55  # the log of the ratio of sizes, for a fit in doubt
MIN_SIZE = 8  # pixels
SEARCH = Spread(starts=20, shift=24, scale=0.06, roll=0.1)
FIRST_FIT = Spread(starts=8, shift=6, scale=0.06, roll=0.1)


class Follower:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._thresholds = model.thresholds
        self.aligner = model.aligner()

    def first_sighting(self, held: Held, candidate: Candidate) -> Sighting:
        """From many starts, unless one settles the matter either way."""
        frame = held.frame
        fit = self.aligner.follow(frame, self.aligner.follow(frame, candidate.rough).shape)
        is_clear = candidate.score >= self._thresholds.min_score_clear
        if fit.confidence < SURE and (is_clear or fit.presence >= LIKELY):
            fit = max(fit, self._from_many_starts(frame, candidate.rough, FIRST_FIT), key=_quality)
            if is_clear and fit.presence < LIKELY:  # The detector's points on a full profile may lie on the cheek.
                fit = max(fit, self._from_many_starts(frame, candidate.rough, SEARCH), key=_quality)
        return _sighting(held, fit, FoundBy.DETECTED, Lately(frame.time, frame.time), candidate.score)

    def next_sighting(self, tracklet: Tracklet, held: Held, may_search: bool) -> Sighting | None:
        """From the tracklet's seed. In doubt the detector is asked, and then many starts. None if the face is lost."""
        frame, last = held.frame, tracklet.last
        seed = _seed(tracklet, frame.time)
        seen = _sighting(held, self.from_seed(frame, seed), FoundBy.TRACKED, last.lately)
        is_sure = seen.fit.presence >= SURE and _is_near(seen.fit, last, 0.6)
        is_new = tracklet.seconds < 2 * DOUBTFUL_CHECK_SECONDS and tracklet.best_log_odds < 2 * SETTLED
        period = SURE_CHECK_SECONDS if is_sure and not is_new else DOUBTFUL_CHECK_SECONDS
        if _has_slipped(seen, last) or passes_tick(last.lately.checked, frame.time, period):
            seen = self._checked(
                held, seen, last, seen.fit.shape if is_sure else seed, tracklet.best_log_odds > SETTLED
            )
            is_due = abs(frame.time - last.lately.searched) > SEARCH_SECONDS
            has_slipped = _has_slipped(seen, last)
            if seen.fit.presence < LIKELY and (has_slipped and is_due if seen.is_detected else has_slipped or is_due):
                if not (may_search or seen.is_detected):
                    return None
                if tracklet.best_log_odds >= 0:
                    seen = self._reinitialized(held, seen, last)
            if not _is_present(seen):
                return None
        is_inside = 0 < seen.centre.real < frame.geometry.width and 0 < seen.centre.imag < frame.geometry.height
        return seen if is_inside and seen.size > MIN_SIZE and _is_same_face(seen, tracklet) else None

    def from_seed(self, frame: Frame, seed: Shape) -> Fit:
        fit = self.aligner.follow(frame, seed)
        return self.aligner.follow(frame, fit.shape) if fit.moved > MAX_OFF_CENTRE * FACE else fit

    def _from_many_starts(self, frame: Frame, around: Shape, spread: Spread) -> Fit:
        # The starts depend on the time alone, so any run over the same frames draws the same ones.
        rng = np.random.default_rng(round(abs(frame.time) * 200))
        return self.aligner.follow(frame, self.aligner.locate(frame, around, spread, rng)[0])

    def _checked(self, held: Held, seen: Sighting, last: Sighting, around: Shape, is_settled: bool) -> Sighting:
        """With the detector's score. A fit in doubt gives way to one from the detector's points, if that is better."""
        min_score = self._thresholds.min_score_in_the_dark if seen.dark else self._thresholds.min_score_to_keep
        candidate = detect_near(self._model, held.frame, around, min_score if is_settled else MIN_SURE_SCORE)
        seen.score, seen.lately = candidate.score if candidate else 0.0, seen.lately._replace(checked=seen.time)
        if candidate is None or candidate.score < min_score:
            return seen
        seen.lately = seen.lately._replace(detected=seen.time)
        if around is seen.fit.shape:
            return seen
        scale_rotation, shift = self.aligner.pose(candidate.rough)
        is_off_centre = abs(seen.centre - shift) > 0.25 * FACE * abs(scale_rotation)
        has_strayed = is_off_centre or abs(math.log(abs(seen.fit.scale_rotation / scale_rotation))) > 0.3
        if has_strayed or seen.fit.presence < LIKELY:
            other = self.from_seed(held.frame, candidate.rough)
            if has_strayed or _quality(other) > _quality(seen.fit) + CLEARLY_BETTER:
                return _sighting(held, other, FoundBy.DETECTED, seen.lately, seen.score)
        return seen

    def _reinitialized(self, held: Held, seen: Sighting, last: Sighting) -> Sighting:
        """The fit from many starts, if it is clearly better."""
        seen.lately = seen.lately._replace(searched=seen.time)
        found = self._from_many_starts(held.frame, last.fit.shape, SEARCH)
        if found.presence > max(seen.fit.presence + CLEARLY_BETTER, LIKELY) and _is_near(found, last, 0.6):
            return _sighting(held, found, FoundBy.REINITIALIZED, seen.lately, seen.score)
        return seen


def _sighting(held: Held, fit: Fit, found_by: FoundBy, lately: Lately, score: float | None = None) -> Sighting:
    head = head_picture(held.frame, fit.scale_rotation, fit.shift)
    face = head[12:36, 12:36]
    is_dark = bool(fit.presence < SURE and cv2.mean(face)[0] < DARK_LUMA and contrast(face) < DARK_CONTRAST)
    return Sighting(held.position, held.frame.time, fit, found_by, head, lately, is_dark, score=score)


def _has_slipped(seen: Sighting, last: Sighting) -> bool:
    """Or something has come before the face."""
    has_fallen = seen.fit.presence < min(LIKELY, last.fit.presence - SUDDEN_FALL)
    is_gone = seen.fit.presence < POSSIBLE <= last.fit.presence and not seen.dark
    return has_fallen or is_gone or seen.dark > last.dark or not _is_near(seen.fit, last, 0.6)


def _is_present(seen: Sighting) -> bool:
    """In the dark the forests see mostly noise, and of masks and profiles they are unsure, so the detector decides."""
    if seen.is_detected:
        return seen.dark or seen.fit.presence >= POSSIBLE
    unseen = abs(seen.time - seen.lately.detected)
    needed = LIKELY if seen.dark else next(presence for seconds, presence in UNDETECTED if unseen <= seconds)
    return seen.fit.presence >= needed


def _is_same_face(seen: Sighting, tracklet: Tracklet) -> bool:
    """A doubtful shape may hop to the next face, or shrink step by step onto a smaller one."""
    if seen.fit.presence >= LIKELY:
        return _is_near(seen.fit, tracklet.last, 1.0)
    earlier = tracklet.sightings[-min(len(tracklet.sightings), RECENT_FRAMES)]
    return _is_near(seen.fit, tracklet.last, 0.6) and abs(math.log(seen.size / earlier.size)) < MAX_RECENT_GROWTH


def _seed(tracklet: Tracklet, time: float) -> Shape:
    """The last shape, moved on as the face was moving, by at most half its width."""
    move = tracklet.velocity * (time - tracklet.last.time)
    return tracklet.last.fit.shape + move / max(1.0, 2 * abs(move) / tracklet.last.size)


def _quality(fit: Fit) -> float:
    return fit.confidence + fit.presence


def _is_near(fit: Fit, last: Sighting, widths: float) -> bool:
    growth = math.log(FACE * abs(fit.scale_rotation) / last.size)
    return abs(fit.shift - last.centre) < widths * last.size and abs(growth) < 0.5 * widths
