import cv2
import numpy as np
import pytest

from pipelines.models.detector.crops import Crops
from pipelines.models.detector.scenes import Scene, face_box, fit_box_map, with_mapped_boxes
from tests.footage import portrait_shape, scene
from tests.training.tiny import needs_torch
from vidalign.detect.detections import Detections
from vidalign.detect.network import Network, decode
from vidalign.detect.runtime import one_thread_session
from vidalign.geometry.arrays import bounds
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import five_points


def crops_of(image):
    shape = portrait_shape() + (160 + 120j)
    return Crops([([Scene(image, bounds(shape)[None], five_points(shape)[None], np.zeros(1, bool))], 1.0)])


def test_targets_decode_to_the_points_that_the_crops_show():
    image, nose = np.zeros((240, 320), np.uint8), portrait_shape()[30] + (160 + 120j)
    cv2.circle(image, (round(nose.real), round(nose.imag)), 12, 255, -1)
    images, targets = crops_of(image).batch(1, np.random.default_rng(0))
    cells = np.nan_to_num(targets[0])
    cells[0] = 10 * cells[0] - 5
    points = decode(cells, 0.5).points
    noses, eyes = (
        images[0, 0, p.imag.round().astype(int) % 320, p.real.round().astype(int) % 320] for p in points.T[[2, 0]]
    )
    assert len(points) > 10 and np.mean(noses.astype(int) > eyes.astype(int) + 20) > 0.8
    assert (points[:, 0].real < points[:, 1].real).all()


def test_a_close_look_shows_the_face_that_its_targets_decode_to():
    image, nose = np.zeros((240, 320), np.uint8), portrait_shape()[30] + (160 + 120j)
    cv2.circle(image, (round(nose.real), round(nose.imag)), 12, 255, -1)
    images, targets = crops_of(image).patches(40, Network.patch, np.random.default_rng(0))
    assert images.shape == (40, 1, 64, 48)
    misses = []
    for (patch,), cells in zip(images, np.nan_to_num(targets), strict=True):
        cells[0] = 10 * cells[0] - 5
        row, column = np.unravel_index(cv2.blur(patch, (7, 7)).argmax(), patch.shape)
        misses += [abs(points[2] - complex(column, row)) for points in decode(cells, 0.5).points[:1]]
    assert len(misses) > 25 and np.median(misses) < 3


def test_a_box_map_draws_boxes_as_those_that_it_was_fitted_to():
    shapes = np.array([portrait_shape() * scale + 200 * scale for scale in np.linspace(0.3, 2, 30)])
    ours = Detections(np.array([face_box(shape) for shape in shapes]), five_points(shapes), np.ones(30))
    wanted = ours.boxes * [1, 1, 0.9, 1.2]
    mapped = with_mapped_boxes(Scene(None, *ours), fit_box_map(ours, wanted))
    assert mapped.boxes == pytest.approx(wanted, abs=0.5)


@pytest.mark.slow
@needs_torch
def test_a_scanner_learns_one_face_and_its_file_computes_what_it_does(tmp_path):
    import torch

    from pipelines.models.detector.network import FaceNetwork, to_onnx
    from pipelines.models.detector.part import SCANNER_WIDTHS
    from pipelines.models.detector.trainer import Schedule, train_networks

    torch.manual_seed(0)
    image = cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY)
    networks = [FaceNetwork(SCANNER_WIDTHS), FaceNetwork(SCANNER_WIDTHS)]
    train_networks(networks, crops_of(image), Schedule(400, 6e-3, 1), tmp_path / "state.pt", 0)
    file = to_onnx(networks[1])
    assert abs(Network(file).detect(Frame.of(image), 48, 0.3).points[0].mean() - (160 + 120j)) < 15

    small = cv2.resize(image, (128, 96), interpolation=cv2.INTER_AREA)[None, None]
    (cells,) = one_thread_session(file).run(None, {"luma": small})
    assert np.abs(cells - networks[1](torch.from_numpy(small)).detach().numpy()).mean() < 0.02

    resumed = [FaceNetwork(SCANNER_WIDTHS), FaceNetwork(SCANNER_WIDTHS)]
    train_networks(resumed, crops_of(image), Schedule(400, 6e-3, 1), tmp_path / "state.pt", 0)
    assert to_onnx(resumed[1]) == file
