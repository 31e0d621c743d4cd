import cv2
import numpy as np
import pytest

from tests.footage import scene
from vidalign.frame import Frame
from vidalign.models.model import load_model
from vidalign.track.detection import detect_near, scan

CENTRE = 240 + 240j


def picture(turns=0, scale=1.0):
    grey = cv2.cvtColor(scene(CENTRE, scale=scale, size=(480, 480)), cv2.COLOR_RGB2GRAY)
    return Frame.of(np.rot90(grey, -turns))


def at_the_centre(candidates):
    return [candidate for candidate in candidates if abs(candidate.rough.mean() - CENTRE) < 30]


@pytest.mark.parametrize("model", ["research", "open"])
@pytest.mark.parametrize("turns", range(4))
def test_a_face_is_found_once_in_its_own_turn(model, turns):
    (face,) = at_the_centre(scan(load_model(model), picture(turns), 32, 0.5))
    assert face.turns == turns
    assert abs(np.angle((face.rough[45] - face.rough[36]) / 1j**turns)) < 0.3
    assert abs(detect_near(load_model(model), picture(turns), face.rough).rough - face.rough).mean() < 8


def test_a_known_face_is_left_out():
    assert not at_the_centre(scan(load_model(), picture(), 32, 0.5, known=[(CENTRE, 90)]))
