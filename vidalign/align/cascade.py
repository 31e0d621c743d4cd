"""A trained cascade, and the kernels that take it from a frame to a shape and an assessment of it."""

from typing import Any, NamedTuple

import numpy as np

from vidalign.align.forests import Classifier, Forests, Scratch, advance, scale_rotation_of, vote
from vidalign.align.planes import add_edges
from vidalign.align.tile import contrast_gain, warp
from vidalign.align.views import Views, advance_by_view, asymmetry_of
from vidalign.align.visibility import facing
from vidalign.arrays import Array, Grey, Shape, Shapes
from vidalign.compiled import kernel, luma_kernel

# Poses snap to a grid, so that two runs which come close become identical, as the segments of a long video must.
SCALE_ROTATION_STEP = 0.02  # radians, and the log of scale
SHIFT_STEP = 1.0  # tile pixels

# Confidence, presence, and the probabilities that the mouth, the left eye and the right eye are uncovered and face us.
Assessment = tuple[float, float, float, float, float]
# An assessment, the scale_rotation and shift of the shape, and the tile pixels that it moved from its seed.
Outcome = tuple[Assessment, complex, complex, float]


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


@kernel
def pose_of(mean: Shape, shape: Shape) -> tuple[complex, complex]:
    """The scale_rotation and shift of the tile in which `shape` lies where the mean does."""
    scale_rotation = scale_rotation_of(mean, shape)
    scale_steps = np.rint(np.log(abs(scale_rotation) + 1e-6) / SCALE_ROTATION_STEP)
    roll_steps = np.rint(np.arctan2(scale_rotation.imag, scale_rotation.real) / SCALE_ROTATION_STEP)
    scale_rotation = np.exp(SCALE_ROTATION_STEP * complex(scale_steps, roll_steps))
    centre = 0j
    for point in shape:
        centre += point
    step = SHIFT_STEP * abs(scale_rotation)
    centre /= step * len(shape)
    return scale_rotation, step * complex(np.rint(centre.real), np.rint(centre.imag))


@kernel
def _probability(classifier: Classifier, output: int, scratch: Scratch) -> float:
    return 1 / (1 + np.exp(-np.float64(scratch.output[output] + classifier.bias[output])))


@kernel
def assess(cascade: Cascade, tile: Array, gain: float, shape: Shape, scratch: Scratch) -> Assessment:
    scale_rotation = scale_rotation_of(cascade.mean, shape)
    vote(cascade.confidence_forest.trees, 0, tile, gain, shape, scale_rotation, scratch)
    presence = _probability(cascade.confidence_forest, 1, scratch)
    confidence = min(presence, _probability(cascade.confidence_forest, 0, scratch))
    vote(cascade.visibility_forest.trees, 0, tile, gain, shape, scale_rotation, scratch)
    asymmetry = asymmetry_of(cascade.late.axis, cascade.mean, shape)
    mouth = _probability(cascade.visibility_forest, 0, scratch)
    left_eye = _probability(cascade.visibility_forest, 1, scratch) * facing(asymmetry, cascade.far_eye)
    right_eye = _probability(cascade.visibility_forest, 2, scratch) * facing(-asymmetry, cascade.far_eye)
    return confidence, presence, mouth, left_eye, right_eye


@kernel
def fit_tile(
    cascade: Cascade, tile: Array, scale_rotation: complex, shift: complex, shape: Shape, scratch: Scratch
) -> Outcome:
    """Leave the fit in `shape`, in frame coordinates.

    The seed only poses the tile, and the cascade starts from the mean shape: a raw seed would feed its errors back.
    """
    gain = contrast_gain(tile[0])
    for point in range(len(shape)):
        shape[point] = cascade.mean[point]
    advance(cascade.early, cascade.reference, tile, gain, shape, scratch)
    advance_by_view(cascade.late, cascade.reference, tile, gain, shape, scratch)
    assessment = assess(cascade, tile, gain, shape, scratch)
    for point in range(len(shape)):
        shape[point] = shape[point] * scale_rotation + shift
    found_scale_rotation, found_shift = pose_of(cascade.mean, shape)
    return assessment, found_scale_rotation, found_shift, abs((found_shift - shift) / scale_rotation)


def without_names(value: Any) -> Any:
    """Named tuples as plain ones. numba checks every field's name at every call, which is a twentieth of a fit."""
    return tuple(map(without_names, value)) if isinstance(value, tuple) else value


@luma_kernel
def fit_frame(
    luma: Grey, to_stored: Array, unnamed: Any, shape: Shape, tile: Array, room: Array, scratch: Scratch
) -> Outcome:
    """Warp, align, assess and map back, in one call that allocates nothing. `unnamed` is `without_names(cascade)`."""
    mean, reference, pool, early, late, confidence, visibility, far_eye = unnamed
    frontal, eyelids, facing_right, facing_left, axis = late
    cascade = Cascade(
        mean,
        reference,
        pool,
        Forests(*early),
        Views(Forests(*frontal), Forests(*eyelids), Forests(*facing_right), Forests(*facing_left), axis),
        Classifier(Forests(*confidence[0]), confidence[1]),
        Classifier(Forests(*visibility[0]), visibility[1]),
        far_eye,
    )
    scale_rotation, shift = pose_of(cascade.mean, shape)
    warp(luma, to_stored, scale_rotation, shift, tile[0], room)
    add_edges(tile)
    return fit_tile(cascade, tile, scale_rotation, shift, shape, scratch)
