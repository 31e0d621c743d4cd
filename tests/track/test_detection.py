import cv2
import numpy as np
import pytest

from tests.footage import portrait_shape, scene
from vidalign.geometry.frame import Frame
from vidalign.models.model import load_model
from vidalign.track.detection import detect_near, scan

CENTRE = 239.5 + 239.5j
both_models = pytest.mark.parametrize("model", ["research", "open"])


def picture(turns=0, scale=1.0):
    return np.rot90(cv2.cvtColor(scene(CENTRE, scale=scale, size=(480, 480)), cv2.COLOR_RGB2GRAY), -turns)


def truth(turns=0, scale=1.0, centre=CENTRE):
    return portrait_shape() * scale * 1j**turns + centre


def on(shape, candidates):
    """Those that lie on it, to within a sixth of its size."""
    return [one for one in candidates if np.abs(one.rough - shape).mean() < np.ptp(shape.real) / 6]


@both_models
@pytest.mark.parametrize("turns", range(4))
def test_a_face_is_found_once_in_its_own_turn(model, turns):
    model, frame = load_model(model), Frame.of(picture(turns))
    found = scan(model, frame, 32, 0.5)
    (face,) = [one for one in found if abs(one.rough.mean() - CENTRE) < 40 and one.size < 250]
    assert face.turns == turns and on(truth(turns), [face])
    assert on(truth(turns), [detect_near(model, frame, face.rough)])


@both_models
@pytest.mark.parametrize("scale", [0.33, 0.45, 0.7, 2, 4.5])
def test_faces_from_the_smallest_to_one_that_fills_the_frame_are_found(model, scale):
    assert on(truth(scale=scale), scan(load_model(model), Frame.of(picture(scale=scale)), 32, 0.5))


@both_models
def test_a_face_in_the_dark_is_found(model):
    assert on(truth(), scan(load_model(model), Frame.of(picture() // 8), 32, 0.5))


@pytest.mark.parametrize("size", [(480, 270), (270, 480), (480, 100)])
def test_a_face_that_the_edge_cuts_is_found(size):
    width, height = size
    frame = Frame.of(picture()[240 - min(height, 270) + 30 : 270, 240 - width // 2 : 240 + width // 2])
    place = CENTRE - complex(240 - width // 2, 270 - min(height, 270))
    assert on(truth(centre=place), scan(load_model(), frame, 32, 0.5))
    assert on(truth(centre=place), [detect_near(load_model(), frame, truth(centre=place).astype(np.complex64))])


def test_a_known_face_is_left_out():
    assert not on(truth(), scan(load_model(), Frame.of(picture()), 32, 0.5, known=[(CENTRE, 90)]))


def test_without_all_turns_turned_faces_are_sought_only_beside_a_turned_one():
    frame = Frame.of(np.hstack([picture(1), picture(1)]))
    assert not any(one.turns for one in scan(load_model(), frame, 32, 0.5, all_turns=False))
    found = scan(load_model(), frame, 32, 0.7, known=[(CENTRE, 90)], all_turns=False)
    assert on(truth(1, centre=CENTRE + 480), found) and not on(truth(1), found)


def test_nothing_is_near_a_place_without_a_face():
    assert detect_near(load_model(), Frame.of(np.full((480, 480), 120, np.uint8)), truth().astype(np.complex64)) is None
