"""Follows one face from frame to frame, and finds it again when the seed fails."""

import math

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.align.starts import Spread
from vidalign.align.tile import FACE, cut
from vidalign.arrays import Shape
from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.shots.timing import FAR_STEP, passes_tick
from vidalign.track.detection import Candidate, detect_near
from vidalign.track.identity import log_odds_of_return
from vidalign.track.likeness import describe_appearance
from vidalign.track.tracks import FoundBy, Observation, Track

# Seconds between the detector's checks of a face: doubtful or unconfirmed, trusted, and beyond all doubt.
DOUBTFUL_CHECK_SECONDS, TRUSTED_CHECK_SECONDS, RARE_CHECK_SECONDS = 0.15, 0.5, 1.0
SEARCH_SECONDS = 0.3  # between searches from many starts, while a fit stays doubtful
BRIEFLY_UNDETECTED_SECONDS, LONG_UNDETECTED_SECONDS = 0.5, 3.0
SUDDEN_FALL = 0.25  # of presence between two frames, after which the search does not wait
MAX_OFF_CENTRE = 0.06  # face widths from its seed, past which a fit is repeated from where it ended
MIN_FAR_LOG_ODDS = -1.0  # a face that is where its seed was has that in its favour
DARK_LUMA, DARK_CONTRAST = 55, 7  # grey levels: the mean and the deviation of a face's pixels
MIN_SIZE = 8  # pixels
SEARCH = Spread(starts=40, shift=24, scale=0.06, roll=0.1, finalists=3)
FIRST_FIT = Spread(starts=12, shift=6, scale=0.06, roll=0.1, finalists=3)


class Follower:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._thresholds = model.thresholds
        self.aligner = model.aligner()

    def step(self, track: Track, position: int, frame: Frame) -> Observation | None:
        """The face in the frame next to the track's last, or None if it is lost."""
        observation = self._fit_next(track, position, frame)
        if self._check_is_due(track, observation):
            observation = self._checked(track, observation, frame)
            if observation.fit.presence < self._min_presence(track, observation):
                return None
        return observation if self._can_follow(track, observation, frame) else None

    def observe(self, position: int, frame: Frame, fit: Fit, found_by: FoundBy) -> Observation:
        """In the dark the forests see mostly noise, so their doubt says little, and the detector decides."""
        doubtful = fit.presence < self._thresholds.min_presence_trusted
        dark = doubtful and _is_dark(frame, fit)
        if dark:
            fit = fit._replace(presence=max(fit.presence, self._thresholds.presence_in_the_dark))
        size = FACE * abs(fit.scale_rotation)
        return Observation(position, frame.time, fit, fit.shift, size, found_by, dark, found_by == FoundBy.DETECTED)

    def fit_from_seed(self, frame: Frame, seed: Shape) -> Fit:
        fit = self.aligner.follow(frame, seed)
        if fit.moved > MAX_OFF_CENTRE * FACE:
            return self.aligner.follow(frame, fit.shape)
        return fit

    def fit_from_many_starts(self, frame: Frame, around: Shape, spread: Spread = SEARCH) -> Fit:
        # The starts depend on the time alone, so any run over the same frames draws the same ones.
        rng = np.random.default_rng(round(abs(frame.time) * 200))
        return self.aligner.follow(frame, self.aligner.initialize(frame, around, spread, rng).shape)

    def fit_candidate(self, frame: Frame, candidate: Candidate) -> Fit:
        """A new face's first fit: from many starts, unless one settles the matter either way."""
        fit = self.aligner.follow(frame, self.aligner.follow(frame, candidate.rough).shape)
        good = fit.confidence >= self._thresholds.min_confidence_single_start
        clear = candidate.score >= self._thresholds.min_score_clear
        hopeless = not clear and fit.presence < self._thresholds.min_presence_undetected
        if good or hopeless:
            return fit
        fit = max(fit, self.fit_from_many_starts(frame, candidate.rough, FIRST_FIT), key=_quality)
        if clear and fit.presence < self._thresholds.min_presence_undetected:
            # The detector's points on a full profile may put the rough shape on the cheek.
            fit = max(fit, self.fit_from_many_starts(frame, candidate.rough), key=_quality)
        return fit

    def _fit_next(self, track: Track, position: int, frame: Frame) -> Observation:
        """From the track's seed, or from many starts if that is clearly better."""
        fit = self.fit_from_seed(frame, track.seed(frame.time))
        if self._search_is_due(track, fit, frame.time):
            track.searched_at = frame.time
            found = self.fit_from_many_starts(frame, track.last.fit.shape)
            better = found.presence > max(fit.presence + 0.15, self._thresholds.min_presence_undetected)
            if better and _is_near(found, track.last, 0.6):
                return self.observe(position, frame, found, FoundBy.REINITIALIZED)
        return self.observe(position, frame, fit, FoundBy.TRACKED)

    def _search_is_due(self, track: Track, fit: Fit, time: float) -> bool:
        if not track.confirmed or fit.presence >= self._thresholds.min_presence_trusted:
            return False
        return fit.presence < track.last.fit.presence - SUDDEN_FALL or abs(time - track.searched_at) > SEARCH_SECONDS

    def _is_trusted(self, track: Track, observation: Observation) -> bool:
        fit = observation.fit
        if _is_far(track, observation.time):
            return False
        return fit.presence >= self._thresholds.min_presence_trusted and _is_near(fit, track.last, 0.6)

    def _check_is_due(self, track: Track, observation: Observation) -> bool:
        time, presence = observation.time, observation.fit.presence
        if track.confirmed and self._is_trusted(track, observation):
            rarely = presence > self._thresholds.min_presence_rarely_checked
            period = RARE_CHECK_SECONDS if rarely else TRUSTED_CHECK_SECONDS
            return passes_tick(track.checked_at, time, period)
        went_dark = observation.dark and not track.last.dark  # Or something plain has come before it.
        if went_dark or presence < self._thresholds.min_presence_briefly_undetected:
            return True
        return abs(time - track.checked_at) >= 0.99 * DOUBTFUL_CHECK_SECONDS

    def _checked(self, track: Track, observation: Observation, frame: Frame) -> Observation:
        """The observation as the detector confirms or corrects it."""
        trusted = self._is_trusted(track, observation)
        candidate = detect_near(self._model, frame, observation.fit.shape if trusted else track.seed(frame.time))
        track.checked_at = frame.time
        min_score = self._thresholds.min_score_in_the_dark if observation.dark else self._thresholds.min_score_to_keep
        if candidate and candidate.score >= min_score:
            track.detected_at = frame.time
            observation.detected = True
            if not trusted:
                observation = self._corrected(observation, candidate.rough, frame, _is_far(track, frame.time))
        observation.score = candidate.score if candidate else 0.0
        return observation

    def _corrected(self, observation: Observation, rough: Shape, frame: Frame, is_far: bool) -> Observation:
        """The fit from the detector's points, if it is clearly better or the followed one has strayed."""
        fit, other = observation.fit, self.fit_from_seed(frame, rough)
        scale_rotation, shift = self.aligner.pose(rough)
        off_centre = abs(fit.shift - shift) > 0.25 * FACE * abs(scale_rotation)
        off_size = abs(math.log(abs(fit.scale_rotation / scale_rotation))) > 0.3
        # After a far step the detector's points are a better start than the seed was.
        margin = -0.05 if is_far else 0.15
        if off_centre or off_size or _quality(other) > _quality(fit) + margin:
            return self.observe(observation.position, frame, other, FoundBy.DETECTED)
        return observation

    def _min_presence(self, track: Track, observation: Observation) -> float:
        """The longer the detector has not seen a face, the surer the forests must be."""
        if observation.detected:
            return self._thresholds.min_presence_detected
        if observation.dark:
            return self._thresholds.min_presence_undetected
        undetected_seconds = abs(observation.time - track.detected_at)
        if undetected_seconds <= BRIEFLY_UNDETECTED_SECONDS:
            return self._thresholds.min_presence_briefly_undetected
        if undetected_seconds <= LONG_UNDETECTED_SECONDS:
            return self._thresholds.min_presence_undetected
        return self._thresholds.min_presence_long_undetected

    def _can_follow(self, track: Track, observation: Observation, frame: Frame) -> bool:
        """Whether this can be the track's face."""
        centre, geometry = observation.centre, frame.geometry
        in_frame = 0 < centre.real < geometry.width and 0 < centre.imag < geometry.height
        if not in_frame or observation.size <= MIN_SIZE or not _is_near(observation.fit, track.last, 1.0):
            return False
        if not _is_far(track, observation.time):
            return True
        # Between far frames, someone else may have taken its place.
        appearance = describe_appearance(self._model, frame, observation.fit)
        return log_odds_of_return(track, observation, [appearance], self._thresholds) > MIN_FAR_LOG_ODDS


def _is_dark(frame: Frame, fit: Fit) -> bool:
    pixels = cut(frame, fit.scale_rotation * FACE / 20, fit.shift, 16)
    return bool(pixels.mean() < DARK_LUMA and pixels.std() < DARK_CONTRAST)


def _is_far(track: Track, time: float) -> bool:
    return abs(time - track.last.time) >= FAR_STEP


def _quality(fit: Fit) -> float:
    return fit.confidence + fit.presence


def _is_near(fit: Fit, last: Observation, widths: float) -> bool:
    growth = math.log(FACE * abs(fit.scale_rotation) / last.size)
    return abs(fit.shift - last.centre) < widths * last.size and abs(growth) < 0.5 * widths
