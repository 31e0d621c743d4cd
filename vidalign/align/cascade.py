"""A trained cascade, and the kernels that take it from a frame to a judged shape."""

from typing import NamedTuple

import numpy as np

from vidalign.align.forests import Forests, Scratch, advance, scale_rotation_of, vote
from vidalign.align.planes import add_edges
from vidalign.align.tile import contrast_gain, warp
from vidalign.arrays import Array, Grey, Shape, Shapes
from vidalign.compiled import kernel, luma_kernel

# Poses snap to a grid, so that two runs which come close become identical, as the segments of a long video must.
TURN_STEP = 0.02  # radians, and the log of scale
SHIFT_STEP = 1.0  # tile pixels

Verdict = tuple[float, float, complex, complex, float]


class Cascade(NamedTuple):
    mean: Shape  # in tile coordinates, centred
    reference: Shape  # `mean`, for offsets that turn with the shape; zeros, for offsets that do not
    pool: Shapes  # training shapes fitted to the mean, as starts
    early: Forests  # the stages that find the pose
    late: Forests  # the stages that find the details
    judge: Forests  # one stage, giving the logits of confidence and presence
    judge_bias: Array  # (2,)


@kernel
def pose_of(mean: Shape, shape: Shape) -> tuple[complex, complex]:
    """The turn and shift of the tile in which `shape` lies where the mean does."""
    scale_rotation = scale_rotation_of(mean, shape)
    scale, roll = (
        np.log(abs(scale_rotation) + 1e-6) / TURN_STEP,
        np.arctan2(scale_rotation.imag, scale_rotation.real) / TURN_STEP,
    )
    scale_rotation = np.exp(TURN_STEP * complex(np.rint(scale), np.rint(roll)))
    centre = 0j
    for point in shape:
        centre += point
    step = SHIFT_STEP * abs(scale_rotation)
    centre /= step * len(shape)
    return scale_rotation, step * complex(np.rint(centre.real), np.rint(centre.imag))


@kernel
def judge(cascade: Cascade, tile: Array, gain: float, shape: Shape, scratch: Scratch) -> tuple[float, float]:
    """The confidence and presence of a shape in a tile."""
    vote(cascade.judge, 0, tile, gain, shape, scale_rotation_of(cascade.mean, shape), scratch)
    confidence, presence = scratch.output[0] + cascade.judge_bias[0], scratch.output[1] + cascade.judge_bias[1]
    return 1 / (1 + np.exp(-min(confidence, presence))), 1 / (1 + np.exp(-presence))


@kernel
def fit_tile(
    cascade: Cascade, tile: Array, scale_rotation: complex, shift: complex, shape: Shape, scratch: Scratch
) -> Verdict:
    """Leave the fit in `shape`, in frame coordinates. Gives its confidence, presence, pose and distance moved.

    The seed only poses the tile, and the cascade starts from the mean shape: a raw seed would feed its errors back.
    """
    gain = contrast_gain(tile[0])
    for point in range(len(shape)):
        shape[point] = cascade.mean[point]
    advance(cascade.early, cascade.reference, tile, gain, shape, scratch)
    advance(cascade.late, cascade.reference, tile, gain, shape, scratch)
    confidence, presence = judge(cascade, tile, gain, shape, scratch)
    for point in range(len(shape)):
        shape[point] = shape[point] * scale_rotation + shift
    found_scale_rotation, found_shift = pose_of(cascade.mean, shape)
    return confidence, presence, found_scale_rotation, found_shift, abs((found_shift - shift) / scale_rotation)


@luma_kernel
def fit_frame(
    luma: Grey, to_stored: Array, cascade: Cascade, shape: Shape, tile: Array, room: Array, scratch: Scratch
) -> Verdict:
    """Warp, align, judge and map back, in one call that allocates nothing."""
    scale_rotation, shift = pose_of(cascade.mean, shape)
    warp(luma, to_stored, scale_rotation, shift, tile[0], room)
    add_edges(tile)
    return fit_tile(cascade, tile, scale_rotation, shift, shape, scratch)
