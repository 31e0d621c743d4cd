from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import vidalign
from bench.average_precision import average_precision
from pipelines.models.detector.scenes import read_scenes
from tests.footage import DATA, error, needs_data, scene
from vidalign.geometry.frame import Frame
from vidalign.models.finding import find_faces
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


@needs_data
def test_yunet_is_as_sure_of_a_clear_face_as_the_built_in_detector():
    frame = Frame.of(cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY))
    models = load_model(), load_model(detector=DATA / "yunet/face_detection_yunet_2023mar.onnx")
    ours, yunet = (max(face.score for face in find_faces(model, frame, 32, 0.5)) for model in models)
    assert abs(ours - yunet) < 0.05


def test_threads_that_align_photos_at_once_get_the_same_points_as_one():
    pictures = [scene(140 + 5 * number + 120j) for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(vidalign.align_image, pictures))
    for picture, (face,) in zip(pictures, together, strict=True):
        assert np.array_equal(face.points, vidalign.align_image(picture)[0].points)
