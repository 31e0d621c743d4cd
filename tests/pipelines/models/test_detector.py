import cv2
import numpy as np
import pytest

from pipelines.models.detector.crops import Crops
from pipelines.models.detector.scenes import Scene
from tests.footage import portrait_shape, scene
from tests.training.tiny import needs_torch
from vidalign.detect.network import Network, decode
from vidalign.detect.runtime import one_thread_session
from vidalign.geometry.arrays import bounds
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import five_points
from vidalign.models.folder import DETECTOR, FORMAT1_FOLDER, ModelFolder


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


@pytest.mark.slow
@needs_torch
def test_a_short_run_learns_one_face_and_survives_quantising(tmp_path):
    from pipelines.models.detector.quantising import quantised
    from pipelines.models.detector.trainer import train_detector

    image = cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY)
    network = quantised(train_detector(crops_of(image), 200, 4e-3, None, tmp_path / "state.pt"), [image])
    assert abs(Network(network).detect(Frame.of(image), 48, 0.3).points[0].mean() - (160 + 120j)) < 15


@pytest.mark.slow
@needs_torch
@pytest.mark.parametrize("size", [(16, 16), (64, 48), (112, 208)])
def test_streamlining_changes_no_output(size):
    from pipelines.models.detector.streamlining import streamlined

    file = (FORMAT1_FOLDER / DETECTOR).read_bytes()
    luma = np.random.default_rng(0).integers(256, size=(1, 1, *size), dtype=np.uint8)
    before, after = (one_thread_session(one).run(None, {"luma": luma})[0] for one in (file, streamlined(file)))
    assert np.array_equal(before, after)


@pytest.mark.slow
@needs_torch
def test_a_run_can_start_from_a_built_in_detector(tmp_path):
    from pipelines.models.detector.trainer import train_detector

    image, start = cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY), ModelFolder.open().read(DETECTOR)
    files = start, train_detector(crops_of(image), 0, 1e-3, start, tmp_path / "state.pt")
    before, after = (Network(file).detect(Frame.of(image), 48, 0.8).points[0] for file in files)
    assert np.abs(before - after).max() < 2
