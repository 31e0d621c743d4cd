"""Follows one face from frame to frame, and finds it again when the seed fails."""

import math
from typing import NamedTuple

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.align.starts import Spread
from vidalign.align.tile import FACE, cut
from vidalign.arrays import Array, Shape
from vidalign.detect.entry import rough_shapes
from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.track.scans import tick_of
from vidalign.track.tracks import Sighting, Source, Track

SURE = 0.85  # presence from which a fit needs no second opinion
PLAUSIBLE = 0.25  # presence from which a fit is kept between the detector's looks
FAINT = 0.02  # presence from which a fit is kept where the detector sees a face
SEEN = 0.4  # the detector's score from which it vouches for a face
CERTAIN = 0.995
# Between the detector's looks at a face: doubtful or unconfirmed, sure, and certain.
DOUBT_SECONDS, SURE_SECONDS, CERTAIN_SECONDS = 0.15, 0.5, 1.0
UNSEEN_SECONDS = 3.0  # a shape that the detector has not seen for this long must stay very sure
OFF_CENTRE = 0.06  # face widths from its seed, past which a fit is repeated from where it ended
SEARCH = Spread(starts=40, shift=24, scale=0.06, roll=0.1, finalists=3)
ENTRY = Spread(starts=12, shift=6, scale=0.06, roll=0.1, finalists=3)
PATCH, PATCH_FACE = 80, 28  # pixels of the patch in which the detector looks for one face, and of that face


class Glimpse(NamedTuple):
    """What the detector sees near a shape."""

    score: float
    rough: Shape | None = None


def generator(frame: Frame) -> np.random.Generator:
    """Random starts depend on the time alone, so any run over the same frames draws the same ones."""
    return np.random.default_rng(round(abs(frame.time) * 200))


class Follower:
    def __init__(self, model: Model) -> None:
        self._model, self.aligner = model, model.aligner()

    def step(self, track: Track, number: int, frame: Frame) -> Sighting | None:
        """The face in the frame next to the track's last, or None if it is lost."""
        time, seed = frame.time, track.seed(frame.time)
        fit, source = self.seeded(frame, seed), Source.TRACKED
        fell = fit.presence < track.last.fit.presence - 0.25
        if fit.presence < SURE and track.confirmed and (fell or abs(time - track.searched) > 2 * DOUBT_SECONDS):
            track.searched = time
            again = self.reinitialize(frame, track.last.fit.shape)
            if again.presence > max(fit.presence + 0.15, 0.6) and _near(again, track.last, 0.6):
                fit, source = again, Source.REINITIALIZED
        sure = fit.presence >= SURE and _near(fit, track.last, 0.6)
        if sure and track.confirmed:
            period = CERTAIN_SECONDS if fit.presence > CERTAIN else SURE_SECONDS
            due = tick_of(time, period) != tick_of(track.checked, period)
        else:
            due = fit.presence < PLAUSIBLE or abs(time - track.checked) >= DOUBT_SECONDS * 0.99
        vouched = False
        if due:
            score, rough = self.glimpse(frame, fit.shape if sure else seed)
            track.checked, vouched = time, score >= SEEN
            if not track.confirmed:
                track.scores.append(score)
            if vouched and rough is not None:
                track.vouched = time
                if not sure:
                    fit, source = self._second_opinion(frame, fit, source, rough)
            if not _holds(fit.presence, vouched, abs(time - track.vouched)):
                return None
        sighting = Sighting.of(number, time, fit, source)
        sighting.vouched = vouched
        return sighting if _in_frame(sighting, frame) and _near(fit, track.last, 1.0) else None

    def seeded(self, frame: Frame, seed: Shape) -> Fit:
        fit = self.aligner.follow(frame, seed)
        if fit.moved > OFF_CENTRE * FACE:
            return self.aligner.follow(frame, fit.shape)
        return fit

    def reinitialize(self, frame: Frame, around: Shape) -> Fit:
        return self.aligner.follow(frame, self.aligner.initialize(frame, around, SEARCH, generator(frame)).shape)

    def enter(self, frame: Frame, rough: Shape, score: float) -> Fit:
        """The fit for a detection's rough shape: from many starts, unless one settles the matter either way."""
        fit = self.aligner.follow(frame, self.aligner.follow(frame, rough).shape)
        if fit.confidence >= SURE or score + fit.presence < SURE:
            return fit
        other = self.aligner.follow(frame, self.aligner.initialize(frame, rough, ENTRY, generator(frame)).shape)
        return max(fit, other, key=lambda one: one.confidence + one.presence)

    def glimpse(self, frame: Frame, around: Shape) -> Glimpse:
        """Run the detector on a small patch, turned and scaled as the face was."""
        scale_rotation, shift = self.aligner.pose(around)
        scale_rotation *= FACE / PATCH_FACE
        patch = Frame.of(cut(frame, scale_rotation, shift, PATCH))._replace(full_range=frame.full_range)
        found = self._model.detector.detect(patch, 16, 0.1, largest=1.5 * PATCH_FACE)
        centre = (PATCH - 1) / 2 * (1 + 1j)
        distances = np.abs(found.centres - centre) / PATCH_FACE
        near = np.flatnonzero((distances < 0.9) & (np.abs(np.log(found.sizes / (1.2 * PATCH_FACE))) < 0.55))
        if not len(near):
            return Glimpse(0.0)
        best = found.take(near[[np.argmax(found.scores[near] - distances[near])]])
        return Glimpse(
            float(best.scores[0]), (rough_shapes(best, self._model.entry)[0] - centre) * scale_rotation + shift
        )

    def look(self, frame: Frame, fit: Fit) -> Array:
        return self._model.appearance.describe(cut(frame, fit.scale_rotation, fit.shift))

    def _second_opinion(self, frame: Frame, fit: Fit, source: Source, rough: Shape) -> tuple[Fit, Source]:
        """The fit from the detector's points, if it is clearly better or the tracked one has strayed."""
        other = self.aligner.follow(frame, rough)
        scale_rotation, shift = self.aligner.pose(rough)
        strayed = (
            abs(fit.shift - shift) > 0.25 * FACE * abs(scale_rotation)
            or abs(math.log(abs(fit.scale_rotation / scale_rotation))) > 0.3
        )
        return (other, Source.DETECTED) if strayed or other.presence > fit.presence + 0.1 else (fit, source)


def _holds(presence: float, vouched: bool, unseen_seconds: float) -> bool:
    if vouched:
        return presence >= FAINT
    return presence >= (0.98 if unseen_seconds > UNSEEN_SECONDS else 0.6 if unseen_seconds > 0.5 else PLAUSIBLE)


def _near(fit: Fit, last: Sighting, widths: float) -> bool:
    size = FACE * abs(fit.scale_rotation)
    return abs(fit.shift - last.centre) < widths * last.size and abs(math.log(size / last.size)) < 0.5 * widths


def _in_frame(sighting: Sighting, frame: Frame) -> bool:
    centre, geometry = sighting.centre, frame.geometry
    return 0 < centre.real < geometry.width and 0 < centre.imag < geometry.height and sighting.size > 8
