import cv2
import numpy as np
import pytest

from tests.footage import DATA, needs_data, portrait_shape, scene
from vidalign.align.forests import sample
from vidalign.align.planes import tile_of
from vidalign.align.starts import closest_pair, mean_shift_mode, nearest
from vidalign.align.tile import cut
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.models.model import load_model
from vidalign.track.following import SEARCH
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import load_faces
from vidalign.training.evaluation import score_faces
from vidalign.training.starts import runner

PLACE = 160 + 120j


def frame_of(picture):
    return Frame.of(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))


@pytest.mark.parametrize(("number", "trees"), [(0, None), (1, None), (2, None), (3, None), (4, None), (0, 1), (1, 7)])
def test_the_kernel_gives_what_walking_the_trees_by_hand_does(number, trees):
    cascade = load_model().cascade
    forests, (tile, gain) = cascade.all_forests[number], tile_of(cut(frame_of(scene(PLACE)), 1.1, PLACE))
    forests = forests._replace(splits=forests.splits[:, :trees], leaves=forests.leaves[:, :trees])
    shape, values = cascade.mean.copy(), np.empty(forests.anchors.shape[1], np.int16)
    runner([forests.part(0, 1)], 0 * cascade.mean)(tile, gain, shape[None])
    sample(tile, gain, cascade.mean, 1 + 0j, forests.anchors[0], forests.offsets[0], forests.channels[0], values)
    total = 0
    for splits, leaves in zip(forests.splits[0], forests.leaves[0], strict=True):
        node = 1
        while node < 32:
            node = 2 * node + int(values[splits[node, 0]] - values[splits[node, 1]] > splits[node, 2])
        total = total + leaves[node - 32].astype(int)
    assert np.allclose((shape - cascade.mean).view(np.float32), total @ forests.basis[0], atol=1e-3)


def test_confidence_tells_a_face_from_a_cup():
    aligner, seed = load_model().aligner(), portrait_shape() + PLACE
    assert aligner.follow(frame_of(scene(PLACE)), seed).confidence > 0.95
    assert aligner.follow(frame_of(scene()), seed).confidence < 0.05


def test_dim_light_moves_the_points_little():
    aligner, seed = load_model().aligner(), portrait_shape() + PLACE
    assert IBUG.error(aligner.follow(frame_of(scene(PLACE) // 6), seed).shape, seed) < 4


@pytest.mark.parametrize("direction", [1, -1, 1j, -1j])
def test_many_starts_recover_a_jump_of_a_third_of_the_face(direction):
    truth = portrait_shape() + PLACE
    aligner, frame = load_model().aligner(), frame_of(scene(PLACE))
    fits = [aligner.initialize(frame, truth + 30 * direction, SEARCH, np.random.default_rng(n)) for n in range(20)]
    assert sum(IBUG.error(fit.shape, truth) < 5 for fit in fits) >= 18


def test_the_mode_is_the_cluster_and_not_the_mean():
    shapes = (np.array([0, 0.2, 0.5, 1.1, 40, 55, 70])[:, None] + np.arange(4) * 1j).astype(np.complex64)
    mode = mean_shift_mode(shapes, 2.0)
    assert mode.real == pytest.approx(0.45, abs=0.1)
    assert sorted(closest_pair(nearest(shapes, mode, 4))[:, 0].real) == pytest.approx([0, 0.2])


@needs_data
@pytest.mark.parametrize(
    ("name", "refine", "found", "most"),
    [
        ("common", False, 0.99, 3.22),
        ("challenging", False, 0.98, 5.97),
        ("common", True, 0.99, 3.17),
        ("challenging", True, 0.98, 5.87),
    ],
)
@pytest.mark.slow
def test_accuracy_on_300w(name, refine, found, most):
    faces = load_faces(read_annotations([DATA / "faces/300w" / name]), IBUG)
    summary = score_faces(load_model(refine=refine), faces).summary()
    assert summary["found"] >= found and summary["mean_error"] <= most
