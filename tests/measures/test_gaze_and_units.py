import shutil
from fractions import Fraction

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import DATA, PROJECT, needs_data, photo, scene, sway, swaying, write_video
from vidalign.geometry.frame import Frame
from vidalign.measures import action_units, gaze
from vidalign.measures.declaration import Smoothing
from vidalign.measures.reading import PictureReader
from vidalign.models.model import load_model
from vidalign.models.photo import align_photo
from vidalign.track.smoothing import smooth_values

GAZE = [column.name for column in gaze.MEASURE.columns]
UNITS = [column.name for column in action_units.MEASURE.columns]
MODELS = "research", "open"


def values(faces, names):
    return np.array([getattr(faces, name) for name in names]).T


def face_in(picture, model="research"):
    return vidalign.align_image(np.ascontiguousarray(picture), vidalign.Settings(model=model, min_face=16))[0]


def iris_misses(faces):
    """From each eye's middle, in pixels."""
    middles = faces.points[..., 36:48, :].reshape(*faces.points.shape[:-2], 2, 6, 2).mean(axis=-2)
    return np.abs(values(faces, GAZE[:4]).reshape(middles.shape) - middles[..., ::-1, :])


@pytest.mark.parametrize("model", MODELS)
def test_the_portrait_smiles_into_the_camera(model):
    face = face_in(photo("astronaut")[:300, 100:350], model)
    assert iris_misses(face).max() < 2 and face.left_iris_x > face.right_iris_x
    assert abs(face.gaze_yaw) < 5 and abs(face.gaze_pitch) < 8
    assert min(face.au12, face.au25) > 0.8 and max(face.au04, face.au26) < 0.3
    assert np.isnan([face.au06, face.au07, face.au09, face.au15, face.au17]).tolist() == [model == "open"] * 5


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("move", [2.5, -2.5, 2j, -2j])
def test_gaze_follows_irises_that_are_moved(model, move):
    picture = cv2.resize(photo("astronaut")[:300, 100:350], None, fx=2, fy=2)
    before = face_in(picture, model)
    rows, columns = np.indices(picture.shape[:2])
    places = columns + 1j * rows
    for x, y in values(before, GAZE[:4]).reshape(2, 2):
        places = places - 2 * move * np.exp(-((np.abs(columns + 1j * rows - complex(x, y)) / 13) ** 4))
    after = face_in(cv2.remap(picture, *np.float32([places.real, places.imag]), cv2.INTER_LINEAR), model)
    assert (complex(after.left_iris_x - before.left_iris_x, after.left_iris_y - before.left_iris_y) / move).real > 1
    assert (complex(after.gaze_yaw - before.gaze_yaw, before.gaze_pitch - after.gaze_pitch) / move).real > 4


def test_what_is_covered_or_too_small_is_null():
    picture = scene(160 + 120j)
    masked = cv2.rectangle(picture.copy(), (120, 128), (200, 185), (170, 200, 230), -1)
    assert np.isnan(values(face_in(masked), UNITS)).tolist() == [False] * 7 + [True] * 5
    small = face_in(scene(160 + 120j, scale=0.22))
    assert np.isnan(values(small, GAZE + UNITS)).all() and np.isfinite(small.yaw)


def test_tracks_have_every_value_but_in_interpolated_rows(tmp_path):
    pictures = [scene(*[sway(number)] * (number not in (20, 21))) for number in range(40)]
    faces = vidalign.track_file(write_video(tmp_path / "gap.mp4", pictures)).landmarks
    is_filled = faces.source == "interpolated"
    assert is_filled.any() and (np.isnan(values(faces, GAZE + UNITS)) == is_filled[:, None]).all()
    assert iris_misses(faces[~is_filled]).max() < 2 and np.nanstd(faces.gaze_yaw) < 1.5


def test_irises_are_in_the_coordinates_of_the_points(tmp_path):
    squeezed = (np.rot90(cv2.resize(picture, (320, 160)), -1) for picture in swaying(12))
    video = vidalign.track_file(write_video(tmp_path / "odd.mp4", squeezed, rotation=90, aspect=Fraction(3, 2)))
    assert video.info["pixel_aspect"] != 1 and iris_misses(video.landmarks).max() < 2
    assert {"gaze", "action_units"} <= set(video.info["measures"])


@needs_data
def test_a_shut_eye_has_no_iris_and_the_other_gives_the_gaze():
    faces = vidalign.track_file(DATA / "video/hard/wink_1.mp4").landmarks[[5, 15, 25, 35]]
    assert np.isnan(values(faces, ["right_iris_x", "left_iris_x", "gaze_yaw"])).tolist() == [
        [False, False, False], [True, False, False], [False, True, False], [True, True, True]
    ]  # fmt: skip


def test_smoothing_calms_noise_and_keeps_a_glance():
    times, truth = np.arange(200) / 25, np.zeros((200, 1))
    truth[100:102] = 12
    raw = truth + np.random.default_rng(0).normal(0, 1, truth.shape)
    raw[50:53] = np.nan  # blends
    smooth = smooth_values(times, raw, Smoothing(0.08, 4.0))
    assert np.std(smooth - truth) < 0.6 and np.abs(smooth - truth)[98:104].max() < 2


def test_a_faces_readings_do_not_depend_on_its_batch():
    model, frame = load_model(), Frame.of(cv2.cvtColor(photo("astronaut"), cv2.COLOR_RGB2GRAY))
    shapes, reader = (
        align_photo(model, frame)[0].shape + np.arange(70, dtype=np.float32)[:, None] / 9,
        PictureReader(model),
    )
    alone = []
    for shape in shapes:
        reader.add(frame, shape)
        alone.append(reader.take()[0])
    for shape in shapes:
        reader.add(frame, shape)
    assert np.array_equal(reader.take(), alone)


def test_a_model_without_the_networks_says_that_it_has_not_measured(library):
    video = vidalign.track_file(library / "videos/one.mp4", vidalign.Settings(model=PROJECT / "tests/models/format2"))
    assert len(video.landmarks) and np.isnan(values(video.landmarks, GAZE + UNITS)).all()
    assert "gaze" not in video.info["measures"]


def test_a_wrong_network_is_refused_by_name(tmp_path):
    from pipelines.models.amending import add_part

    model = shutil.copytree(PROJECT / "vidalign/models/open", tmp_path / "model")
    add_part(model, "gaze.onnx", (model / "action_units.onnx").read_bytes(), [], {})
    with pytest.raises(vidalign.UsageError, match=r"gaze\.onnx does not run"):
        face_in(photo("astronaut"), model)
