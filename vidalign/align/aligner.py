"""Aligns one face in one frame: from a seed, or from many starts."""

from typing import NamedTuple

import numpy as np

from vidalign.align.cascade import Cascade, fit_frame, fit_tile, judge, pose_of
from vidalign.align.forests import Scratch, advance_all
from vidalign.align.planes import GABOR_PLANES, PLANES, empty_tile, tile_of
from vidalign.align.starts import Spread, closest_pair, mean_shift_mode, nearest, scatter
from vidalign.align.tile import TILE, cut, warp_room
from vidalign.arrays import Array, Shape, Shapes
from vidalign.frame import Frame
from vidalign.markup import Markup

BANDWIDTH = 3.0  # tile pixels: starts that end this near each other found the same face
# The poses from which a photo's face is fitted again, in tile coordinates.
NUDGES = ((1.0, 0j), (1.03 + 0.04j, 1.3 - 0.6j), (0.97 - 0.04j, -0.7 + 1.4j))


class Fit(NamedTuple):
    shape: Shape  # in the frame's square coordinates
    confidence: float  # the probability that it lies on a face with an error under 10 %
    presence: float  # the probability that it lies on a face at all, as it may on a profile or behind a hand
    scale_rotation: complex  # the pose of the shape
    shift: complex
    moved: float = 0.0  # tile pixels from its seed
    # The probability that the mouth, the person's left eye and their right eye are in view; NaN if unknown.
    visibility: tuple[float, float, float] = (np.nan, np.nan, np.nan)


class Aligner:
    """Holds working memory, so each thread needs its own."""

    def __init__(self, cascade: Cascade, markup: Markup) -> None:
        self.cascade, self._markup = cascade, markup
        stages = cascade.early, cascade.late, cascade.judge
        self._planes = GABOR_PLANES if max(part.channels.max(initial=0) for part in stages) >= PLANES else PLANES
        self._scratch = Scratch.fitting(*stages)
        self._memory = empty_tile(PLANES, TILE), warp_room(TILE), self._scratch

    def pose(self, shape: Shape) -> tuple[complex, complex]:
        return pose_of(self.cascade.mean, shape)

    def follow(self, frame: Frame, seed: Shape) -> Fit:
        """One run of the cascade, in a tile posed by `seed`."""
        shape = seed.astype(np.complex64)
        if self._planes == PLANES:
            verdict = fit_frame(frame.luma, frame.geometry.to_stored, self.cascade, shape, *self._memory)
        else:
            pose = self.pose(shape)
            verdict = fit_tile(self.cascade, self._cut(frame, pose)[0], *pose, shape, self._scratch)
        return Fit(shape, *verdict)

    def initialize(self, frame: Frame, around: Shape, spread: Spread, rng: np.random.Generator) -> Fit:
        """Align from many starts, finishing only those that agree early on."""
        cascade = self.cascade
        scale_rotation, shift = self.pose(around)
        rough = scatter(cascade.pool, spread, rng)
        wide = self._cut(frame, (scale_rotation, shift), TILE + 16 * int(spread.shift // 8))
        advance_all(cascade.early, cascade.reference, *wide, rough, self._scratch)
        rough = rough * scale_rotation + shift
        mode = mean_shift_mode(rough, BANDWIDTH * abs(scale_rotation))
        # Offsets that do not turn with the shape were trained in the first tile, so they stay in it.
        scale_rotation, shift = self.pose(mode) if cascade.reference.any() else (scale_rotation, shift)
        finalists = (nearest(rough, mode, spread.finalists) - shift) / scale_rotation
        tile, gain = self._cut(frame, (scale_rotation, shift))
        advance_all(cascade.late, cascade.reference, tile, gain, finalists, self._scratch)
        shape = closest_pair(finalists).mean(axis=0)
        return self._verdict(tile, gain, shape, shape * scale_rotation + shift)

    def polish(self, frame: Frame, shape: Shape) -> Fit:
        """The mean of several fits near `shape`, half of them in a mirror. For photos, which have no neighbours."""
        scale_rotation, shift = self.pose(shape)
        mirror, flipped = self._markup.mirrored, frame.mirrored()
        fits = []
        for nudge, step in NUDGES:
            seed = (shape - shift) * nudge + shift + scale_rotation * step
            fits += [self.follow(frame, seed).shape, mirror(self.follow(flipped, mirror(seed)).shape)]
        return self.judged(frame, np.mean(fits, axis=0))

    def judged(self, frame: Frame, shape: Shape) -> Fit:
        scale_rotation, shift = self.pose(shape)
        tile, gain = self._cut(frame, (scale_rotation, shift))
        return self._verdict(tile, gain, (shape - shift) / scale_rotation, shape)

    def run_blindly(self, frame: Frame, around: Shape, spread: Spread, rng: np.random.Generator) -> Shapes:
        """Every start through every stage: what intelligent initialization is measured against."""
        scale_rotation, shift = self.pose(around)
        shapes, tile = scatter(self.cascade.pool, spread, rng), self._cut(frame, (scale_rotation, shift))
        for forests in self.cascade.early, self.cascade.late:
            advance_all(forests, self.cascade.reference, *tile, shapes, self._scratch)
        return shapes * scale_rotation + shift

    def _verdict(self, tile: Array, gain: float, in_tile: Shape, in_frame: Shape) -> Fit:
        confidence, presence = judge(self.cascade, tile, gain, in_tile, self._scratch)
        return Fit(in_frame, confidence, presence, *self.pose(in_frame))

    def _cut(self, frame: Frame, pose: tuple[complex, complex], side: int = TILE) -> tuple[Array, float]:
        return tile_of(cut(frame, *pose, side), self._planes)
