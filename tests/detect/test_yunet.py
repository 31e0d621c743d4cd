import numpy as np
import pytest

from bench.clear_faces import YUNET, clear_faces, have_a_row
from bench.common import clip
from bench.frames import found_in
from tests.footage import DATA, needs_data

pytestmark = needs_data


def tracked(path):
    return found_in(path, detector=YUNET)


@pytest.mark.parametrize(
    "name", ["hard/drawn_masks", "hard/dark_faces", "hard/short_shot_bright_face", "clips/crowd_walking_1080p"]
)
@pytest.mark.slow
def test_the_faces_that_opencvs_own_call_finds_have_rows(name):
    path = DATA / "video" / f"{name}.mp4"
    found = tracked(path)
    seen = [have_a_row(boxes, found.shapes_in(number)) for number, boxes in clear_faces(path).items()]
    assert np.concatenate(seen).mean() >= 0.9


def test_a_dog_that_yunet_takes_for_a_face_gets_no_track():
    assert tracked(clip("noface_dog_phone_vfr")).tracks == 0
