"""Three cascades of linear regressors, fused by boosted trees."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.tile import cut
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Grey, Shape, Shapes, fitted
from vidalign.geometry.frame import Frame
from vidalign.refine.hog import describe, integrate

BATCH = 16  # faces whose integral images still fit the processor's cache


class Regressors(NamedTuple):
    """Cascades of linear stages, each stage a low-rank map from HOG to an update in tile coordinates."""

    cells: Array  # (stages,) HOG cell sizes
    weights: Array  # (cascades, stages, features, rank)
    bias: Array  # (cascades, stages, rank)
    bases: Array  # (cascades, stages, rank, 2 * points)
    trust: Array  # (points,) or (1,): the share of a cascade's whole update that is taken: the start is evidence too

    def run(self, integrals: Array, starts: Shapes) -> Shapes:
        """(cascades, faces, points)"""
        ends = np.repeat(starts[None], len(self.weights), axis=0)
        for shapes, *stages in zip(ends, self.weights, self.bias, self.bases, strict=True):
            for cell, weights, bias, basis in zip(self.cells, *stages, strict=True):
                shapes += ((describe(integrals, shapes, float(cell)) @ weights + bias) @ basis).view(np.complex64)
        return starts + self.trust * (ends - starts)


class FusionAxes(NamedTuple):
    """The principal axes on which the trees see their inputs and give their output."""

    mean: Shape
    shape_axes: Array  # (2 * points, n)
    residual_axes: Array  # (2 * points, m)
    hog_axes: Array  # (features, k)

    def features(self, starts: Shapes, ends: Shapes, hog: Array) -> Array:
        """Each cascade's prediction and the start, from the cascades' mean; that mean's form; and the HOG at it."""
        centre = ends.mean(axis=0)
        apart = [(shapes - centre).view(np.float32) @ self.residual_axes for shapes in (*ends, starts)]
        return np.hstack([*apart, fitted(centre, self.mean).view(np.float32) @ self.shape_axes, hog @ self.hog_axes])


class Patch(NamedTuple):
    """What refinement needs of a frame, so that the frame can go while a batch gathers."""

    tile: Grey
    start: Shape  # in the tile
    scale_rotation: complex
    shift: complex
    frontal_share: float  # of the ensemble's update that is taken: it is trained without profiles

    @staticmethod
    def of(aligner: Aligner, frame: Frame, shape: Shape) -> "Patch":
        """For a video frame's shape, which came from one pass of the forests. It is polished first, as a photo's is."""
        return Patch.at(aligner, frame, aligner.polish(frame, shape).shape)

    @staticmethod
    def at(aligner: Aligner, frame: Frame, shape: Shape) -> "Patch":
        scale_rotation, shift = aligner.pose(shape)
        tile, start = cut(frame, scale_rotation, shift), (shape - shift) / scale_rotation
        return Patch(tile, start, scale_rotation, shift, 1 - aligner.turned_share(shape))


def load_xgboost() -> ModuleType:
    try:
        import xgboost
    except (ImportError, OSError, ValueError) as error:  # Its own error is a ValueError, as a broken model's is.
        raise UsageError(
            "the ensemble needs XGBoost, which cannot be loaded. It needs the OpenMP runtime: on macOS, run "
            f"`brew install libomp`. Or leave out --refine or --ensemble. XGBoost says: {str(error).strip()}"
        ) from error
    return xgboost


class Ensemble:
    def __init__(self, regressors: Regressors, axes: FusionAxes, trees: bytes) -> None:
        self._regressors, self._axes = regressors, axes
        self._trees = load_xgboost().Booster({"nthread": 1}, model_file=bytearray(trees))

    def predictions(self, patches: list[Patch]) -> Shapes:
        """(cascades + 1, faces, points) in frame coordinates: each cascade's shapes, then the fused ones."""
        parts = []
        for first in range(0, len(patches), BATCH):
            columns = zip(*patches[first : first + BATCH], strict=True)
            tiles, starts, scale_rotations, shifts, frontal_shares = map(np.array, columns)
            integrals = integrate(tiles)
            ends = self._regressors.run(integrals, starts)
            centre = ends.mean(axis=0)
            hog = describe(integrals, centre, float(self._regressors.cells[-1]))
            residuals = self._trees.inplace_predict(self._axes.features(starts, ends, hog)) @ self._axes.residual_axes.T
            fused = centre + residuals.view(np.complex64)
            shapes = starts + frontal_shares[:, None] * (np.concatenate([ends, fused[None]]) - starts)
            parts.append(shapes * scale_rotations[:, None] + shifts[:, None])
        return np.concatenate(parts, axis=1).astype(np.complex64)

    def refine(self, patches: list[Patch]) -> Shapes:
        return self.predictions(patches)[-1]


class EmptyEnsemble(Ensemble):
    """For a model that has none. Its patches' extra passes of the forests give most of what refinement gains."""

    def __init__(self) -> None:
        pass

    def predictions(self, patches: list[Patch]) -> Shapes:
        return np.array([[patch.start * patch.scale_rotation + patch.shift for patch in patches]], np.complex64)
