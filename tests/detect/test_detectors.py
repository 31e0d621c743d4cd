import cv2
import numpy as np
import pytest

import vidalign
from bench.average_precision import average_precision
from pipelines.models.detector.scenes import read_scenes
from tests.footage import DATA, error, needs_data, scene
from vidalign.frame import Frame
from vidalign.models.model import load_model


@pytest.mark.parametrize("scale", [0.4, 1, 2.5, 4.5])
def test_faces_from_the_smallest_to_one_that_fills_the_frame_are_found(scale):
    grey = cv2.cvtColor(scene(320 + 240j, scale=scale, size=(640, 480)), cv2.COLOR_RGB2GRAY)
    found = load_model().detector.detect(Frame.of(grey), 32, load_model().thresholds.min_score_to_align)
    face = found.take(np.abs(np.log(found.sizes / (105 * scale))) < 0.25)
    assert abs(face.points[0].mean() - (320 + 240j)) < 15 * scale
    assert len(vidalign.align_image(grey)) == 1  # The cup draws a weak box, whose fit has little presence.


@pytest.mark.parametrize("size", [(1, 1), (2, 500), (500, 2), (17, 17)])
def test_tiny_pictures_have_no_faces(size):
    assert vidalign.align_image(np.full(size, 100, np.uint8)) == []


def test_the_runtime_is_told_to_send_no_reports(monkeypatch):
    import os

    from vidalign.detect.network import Network
    from vidalign.models.folder import DETECTOR, ModelFolder

    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    Network(ModelFolder.open().read(DETECTOR))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@needs_data
@pytest.mark.slow
def test_average_precision_on_the_test_scenes():
    scenes = read_scenes(DATA / "scenes/test", DATA / "scenes/test.json")
    assert average_precision(load_model(), scenes, thorough=True) >= 0.89


@needs_data
@pytest.mark.parametrize("name", ["face_detection_yunet_2023mar.onnx", "yunet_n_dynamic.onnx"])
def test_a_yunet_file_serves_as_the_detector(library, name):
    settings = vidalign.Settings(detector=DATA / "yunet" / name)
    assert error(vidalign.align_image(scene(160 + 120j), settings)[0].points, 160 + 120j) < 3
    assert len(vidalign.track_file(library / "videos/one.mp4", settings).landmarks) == 30


def test_another_file_as_the_detector_is_refused(tmp_path):
    (tmp_path / "x.onnx").write_text("no network")
    with pytest.raises(vidalign.UsageError, match="not a YuNet model"):
        load_model(detector=tmp_path / "x.onnx")
