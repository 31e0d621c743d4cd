import io

import cv2
import numpy as np
import pytest

from tests.footage import portrait_shape, scene
from vidalign.align.aligner import Aligner
from vidalign.align.forests import sample, scale_rotation_of
from vidalign.align.networks import FLATTEST, FORM_UNIT, Network
from vidalign.align.planes import tile_of
from vidalign.align.tile import cut
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.models.model import load_model
from vidalign.models.packing import pack, pack_aligner, unpack_aligner
from vidalign.training.networks.learning import Learner
from vidalign.training.starts import runner

PLACE, GROUPS, PIXELS = 160 + 120j, 3, 20
POINTS = np.arange(36, 55, dtype=np.uint16)


@pytest.fixture(scope="module")
def frame():
    return Frame.of(cv2.cvtColor(scene(PLACE), cv2.COLOR_RGB2GRAY))


@pytest.fixture(scope="module")
def learner():
    learner, rng = Learner(GROUPS, PIXELS, 32, 64, 2 * len(POINTS), np.random.default_rng(0)), np.random.default_rng(1)
    for _ in range(20):  # So that it has biases, and moves points far.
        pixels, form = (rng.standard_normal((8, size), np.float32) for size in (GROUPS * PIXELS, 2 * len(POINTS)))
        learner.learn(learner.forward(pixels, form) - 2 * form - 1, 0.05)
    return learner


@pytest.fixture(scope="module")
def network(learner):
    rng = np.random.default_rng(2)
    offsets = rng.normal(0, 4, 2 * GROUPS * PIXELS).astype(np.float32).view(np.complex64)
    channels = np.tile(np.repeat(np.uint8([0, 0, 1, 2]), PIXELS // 4), GROUPS)
    return Network(POINTS, rng.choice(POINTS, GROUPS * PIXELS), offsets, channels, learner.layers())


def start():
    noise = np.random.default_rng(3).standard_normal(136, np.float32).view(np.complex64)
    return (load_model().cascade.mean + noise) * np.complex64(1.05 + 0.1j)


def moved(network, grey, shape):
    shapes = shape[None].copy()
    runner([network], load_model().cascade.mean)(*tile_of(grey), shapes)
    return shapes[0]


def test_the_kernel_gives_what_the_network_gave_as_it_learnt(frame, learner, network):
    mean, shape, grey = load_model().cascade.mean, start(), cut(frame, 1.1, PLACE)
    pose, values = scale_rotation_of(mean, shape), np.empty(GROUPS * PIXELS, np.int16)
    sample(*tile_of(grey), shape, pose, network.anchors, network.offsets, network.channels, values)
    pixels = values.reshape(GROUPS, PIXELS).astype(np.float32)
    pixels[:, : PIXELS // 2] -= pixels[:, : PIXELS // 2].mean(axis=1, keepdims=True) // 1
    pixels /= np.abs(pixels).mean(axis=1, keepdims=True) + FLATTEST
    form = (((shape - shape.mean()) / pose - mean)[POINTS] / FORM_UNIT).astype(np.complex64).view(np.float32)
    expected = np.zeros_like(shape)
    expected[POINTS] = learner.forward(pixels.reshape(1, -1), form[None]).view(np.complex64)[0] * pose
    assert np.abs(expected[POINTS]).mean() > 0.5
    assert np.abs(moved(network, grey, shape) - shape - expected).max() < 0.1


def packed(network):
    model = load_model()
    late = model.cascade.late._replace(lips=(network, network))
    cascade = model.cascade._replace(late=late)
    return cascade, pack_aligner(cascade, model.entry, model.appearance)


def test_networks_move_a_fit_and_do_the_same_after_they_are_stored(frame, network):
    cascade, file = packed(network)
    without = cascade._replace(late=cascade.late._replace(lips=()))
    plain, before, after = (
        Aligner(one, IBUG).follow(frame, portrait_shape() + PLACE).shape
        for one in (without, cascade, unpack_aligner(file, IBUG, 3)[0])
    )
    assert np.array_equal(before, after) and np.array_equal(before[:36], plain[:36])
    assert np.abs(before - plain)[POINTS].mean() > 0.5


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("points", lambda points: points + 68),
        ("points", lambda points: np.tile(points, 2)),
        ("anchors", lambda anchors: anchors + 68),
        ("channels", lambda channels: channels + 3),
        ("weights0", lambda weights: np.tile(weights, (1, 1, 2, 1, 1))),
        ("weights2", lambda weights: np.tile(weights, (1, 1, 9, 1, 1))),
        ("terms1", lambda terms: terms[:, :1]),
        ("terms3", lambda terms: terms * np.nan),
    ],
)
def test_a_network_that_would_mislead_the_kernel_is_refused(network, name, spoil):
    arrays, name = dict(np.load(io.BytesIO(packed(network)[1]))), f"lips1.{name}"
    with pytest.raises(ValueError, match="lips1"):
        unpack_aligner(pack(arrays | {name: spoil(arrays[name])}), IBUG, 3)
