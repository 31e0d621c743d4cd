import cv2
import numpy as np
import pytest

import vidalign
from pipelines.models.data import corpus
from tests.footage import DATA, needs_data, photo, portrait_shape, scene
from vidalign.align.visibility import shares_inside
from vidalign.geometry.frame import Frame, Geometry, Orientation
from vidalign.models.model import load_model

PLACE = 160 + 120j


def in_view(picture):
    """Whether the mouth, the person's left eye and their right eye are."""
    fit = load_model().aligner().follow(Frame.of(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)), portrait_shape() + PLACE)
    return [probability > 0.5 for probability in fit.visibility]


def covered(points, width, height):
    picture, centre = scene(PLACE), (portrait_shape()[points] + PLACE).mean()
    region = cv2.ellipse(np.zeros(picture.shape[:2], np.uint8), ((centre.real, centre.imag), (width, height), 0), 1, -1)
    return cv2.copyTo(cv2.resize(photo("rocket"), picture.shape[1::-1]), region, picture)


def test_a_bare_face_is_all_in_view():
    assert in_view(scene(PLACE)) == [True, True, True]


def test_a_cover_hides_the_part_under_it_and_no_other():
    assert in_view(covered(slice(48, 68), 64, 44)) == [False, True, True]
    assert in_view(covered(slice(42, 48), 38, 40)) == [True, False, True]
    assert in_view(covered(slice(36, 42), 38, 40)) == [True, True, False]


def test_a_mouth_below_the_frame_is_not_in_view():
    nose = (portrait_shape()[33] + PLACE).imag
    assert in_view(scene(PLACE)[: round(nose)]) == [False, True, True]


def test_the_frames_edge_is_found_in_a_video_that_is_stored_on_its_side():
    geometry = Geometry.of((160, 240), Orientation(transpose=True, flip_x=True))  # Upright, it is 160 px wide.
    mouth, left_eye, right_eye = shares_inside(portrait_shape() + PLACE, geometry.to_stored, 160, 240)
    assert 0.2 < mouth < 0.8 and (left_eye, right_eye) == (0, 1)


@needs_data
def test_the_far_eye_of_a_profile_is_hidden_and_the_near_one_is_not():
    aflw, aligner, near_and_far = corpus.AFLW2000.read(DATA), load_model().aligner(), []
    for face, yaw in zip(aflw.faces.faces, aflw.yaws, strict=True):
        if abs(yaw) > 70:
            _, left_eye, right_eye = aligner.polish(Frame.of(face.image), face.shape).visibility
            near_and_far.append((left_eye, right_eye) if yaw > 0 else (right_eye, left_eye))
    near, far = (np.array(near_and_far) > 0.5).mean(axis=0)
    assert near > 0.75 and far < 0.1


@needs_data
def test_a_real_mask_hides_the_mouth_and_its_openness():
    rows = vidalign.track_file(DATA / "video/hard/real_mask.mp4").landmarks
    assert np.mean(rows.mouth_visible < 0.5) >= 0.85 and np.isnan(rows.mouth_open[rows.mouth_visible < 0.5]).all()
    assert np.mean(np.minimum(rows.left_eye_visible, rows.right_eye_visible) > 0.5) >= 0.95


@needs_data
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_real_wink_is_seen_and_the_shut_eye_is_in_view(number):
    rows = vidalign.track_file(DATA / f"video/hard/wink_{number}.mp4").landmarks
    assert rows.right_eye_open[15] < 0.5 * rows.left_eye_open[15]
    assert rows.left_eye_open[25] < 0.5 * rows.right_eye_open[25]
