"""Aligns one face in one frame: from a seed, or from many starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.align.cascade import (
    ASSESS,
    EARLY_LATE_AND_ASSESS,
    LATE_AND_ASSESS,
    Assessment,
    Cascade,
    fit_tile,
    kernel_arguments,
    pose_of,
)
from vidalign.align.forests import Scratch, StageTable, run_stages
from vidalign.align.planes import GABOR_PLANES, PLANES, empty_tile, fill_planes, tile_of
from vidalign.align.starts import Spread, closest_pair, mean_shift_mode, nearest, scatter
from vidalign.align.tile import TILE, cut, warp, warp_room
from vidalign.align.views import asymmetry_of, turned_share
from vidalign.align.visibility import shares_inside
from vidalign.geometry.arrays import Shape, Shapes
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import Markup

BANDWIDTH = 3.0  # tile pixels: starts that end this near each other found the same face
# The scale_rotation and shift, in tile coordinates, of the poses from which `polish` fits a face again.
NUDGES = (1.0, 0j), (1.03 + 0.04j, 1.3 - 0.6j), (0.97 - 0.04j, -0.7 + 1.4j)


class Fit(NamedTuple):
    shape: Shape  # in the frame's square coordinates
    confidence: float  # the probability that it lies on a face, with an error under 6 % of the face's size
    presence: float  # the probability that it lies on a face at all, as it may behind a hand
    scale_rotation: complex  # the pose of the shape
    shift: complex
    moved: float = 0.0  # tile pixels from its seed
    # The probability that the mouth, the person's left eye and their right eye are in view; NaN if unknown.
    visibility: tuple[float, float, float] = (np.nan, np.nan, np.nan)


class Aligner:
    """Holds working memory, so each thread needs its own."""

    def __init__(self, cascade: Cascade, markup: Markup) -> None:
        self.cascade, self._markup = cascade, markup
        last_channel = max(forests.channels.max(initial=0) for forests in cascade.all_forests)
        self._planes = GABOR_PLANES if last_channel >= PLANES else PLANES
        self._table = StageTable(*cascade.all_forests)
        self._arguments = kernel_arguments(cascade, self._table)
        self._scratch = tuple(Scratch.fitting(*cascade.all_forests))
        self._tile, self._room = empty_tile(self._planes, TILE), warp_room(TILE)
        self._shapes = np.empty((2, len(cascade.mean)), np.complex64)

    def pose(self, shape: Shape) -> tuple[complex, complex]:
        return pose_of(self.cascade.mean, shape.astype(np.complex64, copy=False))

    def turned_share(self, shape: Shape) -> float:
        """From 0 for a face that the frontal stages fit, to 1 for a profile."""
        return turned_share(asymmetry_of(self.cascade.late.axis, self.cascade.mean, shape))

    def follow(self, frame: Frame, seed: Shape) -> Fit:
        """One run of the cascade. The seed only poses the tile: starting from it would feed its errors back."""
        scale_rotation, shift = self.pose(seed)
        gain = self._cut(frame, scale_rotation, shift)
        in_tile, assessment = self._run(EARLY_LATE_AND_ASSESS, gain, self.cascade.mean)
        shape = in_tile * scale_rotation + shift
        pose = self.pose(shape)
        return _fit(frame, shape, assessment, *pose, moved=abs((pose[1] - shift) / scale_rotation))

    def locate(self, frame: Frame, around: Shape, spread: Spread, rng: np.random.Generator) -> tuple[Shape, Shapes]:
        """The rough shape on which most of many starts agree after the early stages, and all their shapes."""
        cascade = self.cascade
        scale_rotation, shift = self.pose(around)
        rough = scatter(cascade.pool, spread, rng)
        wide = tile_of(cut(frame, scale_rotation, shift, TILE + 16 * int(spread.shift // 8)), self._planes)
        run_stages(self._table.rows[: cascade.early.stages], cascade.reference, *wide, rough, self._scratch)
        return mean_shift_mode(rough, BANDWIDTH) * scale_rotation + shift, rough * scale_rotation + shift

    def initialize(self, frame: Frame, around: Shape, spread: Spread, rng: np.random.Generator) -> Fit:
        """Align from many starts, finishing only those that agree early on."""
        mode, rough = self.locate(frame, around, spread, rng)
        # Offsets that do not rotate with the shape were trained in the first tile.
        scale_rotation, shift = self.pose(mode if self.cascade.reference.any() else around)
        finalists = (nearest(rough, mode, spread.finalists) - shift) / scale_rotation
        gain = self._cut(frame, scale_rotation, shift)
        for finalist in finalists:
            finalist[:], _ = self._run(LATE_AND_ASSESS, gain, finalist)
        in_tile, assessment = self._run(ASSESS, gain, closest_pair(finalists).mean(axis=0))
        shape = in_tile * scale_rotation + shift
        return _fit(frame, shape, assessment, *self.pose(shape))

    def fits_near(self, frame: Frame, shape: Shape, nudges: Sequence[tuple[complex, complex]]) -> list[Fit]:
        """From each of these poses near `shape`, straight and in a mirror."""
        scale_rotation, shift = self.pose(shape)
        mirror, flipped, fits = self._markup.mirrored, frame.mirrored(), []
        for nudge, step in nudges:
            seed = (shape - shift) * nudge + shift + scale_rotation * step
            mirrored = self.follow(flipped, mirror(seed))
            fits += [self.follow(frame, seed), mirrored._replace(shape=mirror(mirrored.shape))]
        return fits

    def polish(self, frame: Frame, shape: Shape, poses: int = len(NUDGES)) -> Fit:
        """The mean of fits from several poses near `shape`."""
        return self.assessed(
            frame, np.mean([fit.shape for fit in self.fits_near(frame, shape, NUDGES[:poses])], axis=0)
        )

    def assessed(self, frame: Frame, shape: Shape) -> Fit:
        """`shape` as it is, with its confidence and visibility."""
        scale_rotation, shift = self.pose(shape)
        _, assessment = self._run(ASSESS, self._cut(frame, scale_rotation, shift), (shape - shift) / scale_rotation)
        return _fit(frame, shape, assessment, scale_rotation, shift)

    def _cut(self, frame: Frame, scale_rotation: complex, shift: complex) -> float:
        """Fill the tile, and give its contrast gain."""
        warp(frame.luma, frame.geometry.to_stored, scale_rotation, shift, self._tile[0], self._room)
        return fill_planes(self._tile)

    def _run(self, steps: int, gain: float, start: Shape) -> tuple[Shape, Assessment]:
        """The shape is in tile coordinates, and lasts until the next run."""
        shape = self._shapes[0]
        shape[:] = start
        return shape, fit_tile(self._arguments, steps, self._tile, gain, self._shapes, self._scratch)


def _fit(
    frame: Frame, shape: Shape, assessment: Assessment, scale_rotation: complex, shift: complex, moved: float = 0.0
) -> Fit:
    confidence, presence, mouth, left_eye, right_eye = assessment
    inside = shares_inside(shape, frame.geometry.to_stored, *frame.luma.shape)
    visibility = mouth * inside[0], left_eye * inside[1], right_eye * inside[2]
    return Fit(shape, confidence, presence, scale_rotation, shift, moved, visibility)
