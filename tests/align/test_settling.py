import numpy as np
import pytest

from vidalign.align.settling import Settling, settle
from vidalign.geometry.arrays import similarity
from vidalign.geometry.markup import IBUG
from vidalign.models.model import load_model
from vidalign.models.packing import pack_aligner, unpack_aligner
from vidalign.settings import BuiltIn

POSE, SHIFT = np.complex64(1.2 - 0.3j), np.complex64(3 + 5j)


def settled(settling, mean, shape):
    shape = shape.astype(np.complex64)
    settle(settling.weights, mean, shape, np.empty(136, np.float32))
    return shape


def noisy(mean):
    return mean + np.random.default_rng(0).standard_normal(136, np.float32).view(np.complex64)


def test_a_shape_is_settled_alike_in_any_pose_and_in_a_mirror():
    mean = load_model().cascade.mean
    settling = Settling(np.random.default_rng(1).normal(0, 0.1, (136, 136)).astype(np.float32))
    scale_rotation, shift = similarity(mean, noisy(mean))
    shape = ((noisy(mean) - shift) / scale_rotation).astype(np.complex64)
    expected = shape + ((shape - mean).view(np.float32) @ settling.weights).view(np.complex64)
    assert np.abs(settled(settling, mean, shape * POSE + SHIFT) - (expected * POSE + SHIFT)).max() < 0.05
    in_a_mirror = settled(settling.mirrored(IBUG), mean, IBUG.mirrored(shape))
    assert np.abs(IBUG.mirrored(in_a_mirror) - expected).max() < 0.05


def test_a_model_without_a_map_leaves_the_shape():
    mean = load_model().cascade.mean
    assert np.array_equal(settled(Settling().mirrored(IBUG), mean, noisy(mean)), noisy(mean))


@pytest.mark.parametrize("name", BuiltIn)
def test_the_built_in_maps_pull_back_a_drifting_jaw_and_are_stored(name):
    model = load_model(name)
    mean, settlings = model.cascade.mean, model.cascade.late.settlings
    drifted = mean.copy()
    drifted[5] += 0.3 * (mean[6] - mean[5])
    before, after = (abs(shape[5] - mean[5]) for shape in (drifted, settled(settlings[0], mean, drifted)))
    assert after < 0.7 * before
    stored = unpack_aligner(pack_aligner(model.cascade, model.entry, model.appearance), IBUG, 3)[0].late.settlings
    assert all(np.array_equal(one.weights, other.weights) for one, other in zip(settlings, stored, strict=True))
