"""A trained cascade, and the kernel that takes it from a tile to a shape and an assessment of it."""

import math
from typing import Any, NamedTuple

import numpy as np

from vidalign.align.forests import Classifier, Forests, StageTable, run_stages, scale_rotation_of
from vidalign.align.networks import room_for, run_networks, table_of
from vidalign.align.settling import settle
from vidalign.align.views import Views, asymmetry_of, turned_share
from vidalign.align.visibility import facing
from vidalign.geometry.arrays import Array, Shape, Shapes
from vidalign.kernels.compiled import inner_kernel, lean_kernel
from vidalign.kernels.intrinsics import least, times

# Poses snap to a grid, so that two runs which come close become identical, as the segments of a long video must.
SCALE_ROTATION_STEP = 0.02  # radians, and the log of scale
SHIFT_STEP = 1.0  # tile pixels

# Confidence, presence, and the probabilities that the mouth, the left eye and the right eye are uncovered and face us.
Assessment = tuple[float, float, float, float, float]
EARLY, FRONTAL, EYELIDS, FACING_RIGHT, FACING_LEFT, CONFIDENCE, VISIBILITY = range(7)  # places in `all_forests`
ASSESS, LATE_AND_ASSESS, EARLY_LATE_AND_ASSESS = 1, 2, 3  # the steps of `fit_tile`


class Cascade(NamedTuple):
    mean: Shape  # in tile coordinates, centred
    reference: Shape  # `mean`, for offsets that rotate with the shape; zeros, for offsets that do not
    pool: Shapes  # training shapes fitted to the mean, as starts
    early: Forests  # the stages that find the pose
    late: Views  # the stages that find the details
    confidence_forest: Classifier  # for confidence and presence
    visibility_forest: Classifier  # for the mouth, the left eye and the right eye being uncovered
    far_eye: Array  # (2,) the asymmetry at which it is as often turned away as not, and how gradually that changes

    @property
    def all_forests(self) -> tuple[Forests, ...]:
        late = self.late.frontal, self.late.eyelids, self.late.facing_right, self.late.facing_left
        return self.early, *late, self.confidence_forest.trees, self.visibility_forest.trees


@lean_kernel
def pose_of(mean: Shape, shape: Shape) -> tuple[complex, complex]:
    """The scale_rotation and shift of the tile in which `shape` lies where the mean does."""
    exact = scale_rotation_of(mean, shape)
    scale = math.exp(SCALE_ROTATION_STEP * np.rint(math.log(abs(exact) + 1e-6) / SCALE_ROTATION_STEP))
    roll = SCALE_ROTATION_STEP * np.rint(math.atan2(exact.imag, exact.real) / SCALE_ROTATION_STEP)
    total = 0j
    for point in range(len(shape)):
        total += shape[point]
    step = SHIFT_STEP * scale
    x, y = np.rint(total.real / (step * len(shape))), np.rint(total.imag / (step * len(shape)))
    return complex(scale * math.cos(roll), scale * math.sin(roll)), complex(step * x, step * y)


def kernel_arguments(cascade: Cascade, table: StageTable) -> tuple[Array, ...]:
    """What `fit_tile` needs of a cascade. `table` is that of its `all_forests`, and must be kept.

    They hold working memory, so each thread needs its own.
    """
    bias = np.concatenate([cascade.confidence_forest.bias, cascade.visibility_forest.bias])
    late = cascade.late
    for_late = late.axis, *(settling.weights for settling in late.settlings), table_of(late.lips), room_for(late.lips)
    return table.rows, table.ends, cascade.mean, cascade.reference, bias, cascade.far_eye, *for_late


@lean_kernel
def fit_tile(cascade: Any, steps: int, tile: Array, gain: float, shapes: Shapes, scratch: Any) -> Assessment:
    """Take `shapes[0]`, in tile coordinates, through the last so many steps. `shapes[1]` is working room."""
    stages, ends, mean, reference, bias, far_eye, axis, for_frontal, for_right, for_left, lips, room = cascade
    shape, turned, output = shapes[0], shapes[1], scratch[3]
    if steps >= EARLY_LATE_AND_ASSESS:
        run_stages(stages[: ends[EARLY]], reference, tile, gain, shapes[:1], scratch)
    if steps >= LATE_AND_ASSESS:
        asymmetry = asymmetry_of(axis, reference, shape)
        share = turned_share(asymmetry)
        for point in range(len(shape)):
            turned[point] = shape[point]
        if share < 1:
            run_stages(stages[ends[EARLY] : ends[FRONTAL]], reference, tile, gain, shapes[:1], scratch)
            settle(for_frontal, mean, shape, output)
            run_stages(stages[ends[FRONTAL] : ends[EYELIDS]], reference, tile, gain, shapes[:1], scratch)
            run_networks(lips, mean, tile, gain, shape, room)
        if share > 0:
            view = FACING_RIGHT if asymmetry > 0 else FACING_LEFT
            run_stages(stages[ends[view - 1] : ends[view]], reference, tile, gain, shapes[1:], scratch)
            settle(for_right if asymmetry > 0 else for_left, mean, turned, output)
            for point in range(len(shape)):
                shape[point] += times(turned[point] - shape[point], share)

    asymmetry = asymmetry_of(axis, mean, shape)
    run_stages(stages[ends[CONFIDENCE - 1] : ends[CONFIDENCE]], mean, tile, gain, shapes[:1], scratch)
    presence = _probability(output[1] + bias[1])
    confidence = least(presence, _probability(output[0] + bias[0]))
    run_stages(stages[ends[VISIBILITY - 1] :], mean, tile, gain, shapes[:1], scratch)
    mouth = _probability(output[0] + bias[2])
    left_eye = _probability(output[1] + bias[3]) * facing(asymmetry, far_eye)
    right_eye = _probability(output[2] + bias[4]) * facing(-asymmetry, far_eye)
    return confidence, presence, mouth, left_eye, right_eye


@inner_kernel
def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-np.float64(logit)))
