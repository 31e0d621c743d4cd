"""Finds where one face was replaced by another in its place, as when the tiles of a video call change.

The shape goes on without a stumble, and the frame as a whole hardly changes. So the tests for cuts and dissolves are
run on small pictures of the head alone, whenever a track's appearance has changed.
"""

from bisect import bisect_right

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.align.tile import FACE, cut
from vidalign.arrays import Array
from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.shots.cuts import FLASH_SECONDS, NEIGHBOURS, classify_change
from vidalign.shots.dissolves import MixLimits, Thumbnail, dissolve_strength, middle_of
from vidalign.shots.thumbnails import REACH, SIDE, unlikeness
from vidalign.track.history import History
from vidalign.track.likeness import describe_appearance
from vidalign.track.tracks import Observation, Track

HEAD_WIDTHS = 1.6  # face widths that a picture of the head spans
MIN_SIZE = 32  # pixels that a face is wide
MAX_TRAVEL = 0.4  # face widths that it moves during a dissolve
SAMPLES = 17  # such pictures, over the frames that are kept for looking back
SPANS = (2, 3, 4, 6, 8, 12, 16)  # samples between the ends of a dissolve
# A head turns and talks, so its dissolve is a rougher mix than a whole frame's.
HEAD_LIMITS = MixLimits(
    max_residual=0.45, min_between=0.5, min_detail_lost=0.45, min_change=0.25, min_change_if_exact=0.08
)
MIN_CUT_CHANGE = 0.12  # the `unlikeness` of two heads, each at its own pose


def find_replacement(model: Model, track: Track, history: History, is_ending: bool) -> int | None:
    """The position of the first frame that shows someone else, among the track's last seconds."""
    frames = {at: frame for at, frame in history.frames() if track.first.position <= at <= track.last.position}
    observations = [track.observations[at] for at in frames if at in track.observations]
    described = [seen for seen in observations if seen.appearance is not None]
    if len(described) < 2:
        return None
    known = np.array(_known_by(described[0].position, track, observations))
    newer = np.array([seen.appearance for seen in described[1:]])
    if not len(known) or (newer @ known.T).max(axis=1).min() > model.thresholds.min_likeness_unchanged:
        return None
    head = _Head(model, track, frames, observations)
    samples = head.samples(min(frames), max(frames))
    index = _largest_step([sample.cells for sample in samples])
    start, stop = samples[index - 1].position, samples[index].position
    position = _cut_between(start, stop, head)
    if position is not None:
        may_be_a_flash = not is_ending and track.last.time - frames[position].time < FLASH_SECONDS
        return None if may_be_a_flash else position
    # A short dissolve falls between the samples, so those around the largest step are taken again more finely.
    around = samples[max(0, index - 2) : index + 2]
    return _dissolve_among(samples, head) or _dissolve_among(
        head.samples(around[0].position, around[-1].position), head
    )


def _known_by(position: int, track: Track, observations: list[Observation]) -> list[Array]:
    """The track's appearances from frames up to this one."""
    newer = {id(seen.appearance) for seen in observations if seen.position > position}
    return [appearance for appearance in track.appearances if id(appearance) not in newer]


class _Head:
    """One track's head, in the frames that are at hand."""

    def __init__(self, model: Model, track: Track, frames: dict[int, Frame], observations: list[Observation]) -> None:
        self._model = model
        self._track = track
        self._observations = observations
        self.frames = frames

    def picture(self, position: int, posed_as: int) -> Array:
        """From one frame, at the head's pose in another."""
        fit = self._fit_at(posed_as)
        scale_rotation = fit.scale_rotation * HEAD_WIDTHS * FACE / SIDE
        return cut(self.frames[position], scale_rotation, fit.shift, SIDE).astype(np.float32)

    def samples(self, first: int, last: int) -> list[Thumbnail]:
        """Evenly spaced, each at its own pose."""
        positions = np.unique(np.linspace(first, last, SAMPLES).round()).astype(int).tolist()
        return [Thumbnail(at, self.frames[at].time, self.picture(at, posed_as=at)) for at in positions]

    def spans_in_place(self, samples: list[Thumbnail]) -> list[list[Thumbnail]]:
        """The blur of a head that moves, and the background that passes it, can look like a dissolve."""
        fits = [self._fit_at(sample.position) for sample in samples]
        centres = np.array([fit.shift for fit in fits])
        spans = []
        for start, fit in enumerate(fits):
            near = np.abs(centres[start:] - fit.shift) < MAX_TRAVEL * FACE * abs(fit.scale_rotation)
            count = int(near.cumprod().sum())
            spans += [samples[start : start + length + 1] for length in SPANS if length < count]
        return spans

    def shows_a_stranger(self, earlier: int, later: int) -> bool:
        """Whether the later frame shows a face unlike all that the track had seen by the earlier one."""
        for fit in self._fit_at(earlier), self._fit_at(later):
            # A hand before the face changes its appearance too, and so does any noise on a tiny one.
            if fit.presence < self._model.thresholds.min_presence_trusted or FACE * abs(fit.scale_rotation) < MIN_SIZE:
                return False
        known = _known_by(earlier, self._track, self._observations)
        matches = np.array([*known, self._appearance(earlier)]) @ self._appearance(later)
        return bool(matches.max() < self._model.thresholds.min_likeness_unchanged)

    def _appearance(self, position: int) -> Array:
        return describe_appearance(self._model, self.frames[position], self._fit_at(position))

    def _fit_at(self, position: int) -> Fit:
        index = bisect_right(self._observations, position, key=lambda observation: observation.position)
        return self._observations[max(0, index - 1)].fit


def _cut_between(start: int, stop: int, head: _Head) -> int | None:
    position = start + _largest_step([head.picture(at, posed_as=start) for at in range(start, stop + 1)])
    for first in position, position - 1:  # The largest step may be the second of a cut with a blended frame.
        before = [at for at in range(first - NEIGHBOURS - 1, first) if at in head.frames]
        after = [at for at in range(first, first + 2 * NEIGHBOURS + 2) if at in head.frames]
        if not before:
            continue
        # At one pose, since a shape that slips changes the picture too; and at their own, since so does a jolt.
        _, cut_at = classify_change(*([head.picture(at, start) for at in side] for side in (before, after)))
        if cut_at is None or not head.shows_a_stranger(before[0], after[-1]):
            continue
        last, next_but_one = before[-1], after[:2][-1]
        if unlikeness(head.picture(last, last), head.picture(next_but_one, next_but_one), REACH) > MIN_CUT_CHANGE:
            return first + cut_at
    return None


def _largest_step(pictures: list[Array]) -> int:
    """The index of the picture that differs most from the one before."""
    return max(range(1, len(pictures)), key=lambda index: unlikeness(pictures[index - 1], pictures[index], 0))


def _dissolve_among(samples: list[Thumbnail], head: _Head) -> int | None:
    spans = head.spans_in_place(samples)
    strengths = [dissolve_strength(span, HEAD_LIMITS) for span in spans]
    if not any(strengths):
        return None
    best = spans[int(np.argmax(strengths))]
    if head.shows_a_stranger(best[0].position, best[-1].position):
        return middle_of(best).position
    return None
