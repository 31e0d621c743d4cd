"""The frames between anchors: fitted where something happens, and blended where nothing does."""

import cv2
import numpy as np
import pytest

from tests.footage import error, portrait_shape, scene, sway
from tests.track.running import HERE, track
from vidalign.align.aligner import Aligner


@pytest.fixture
def fits(monkeypatch):
    """The times of the frames that are fitted."""
    times, follow = set(), Aligner.follow

    def noted(aligner, frame, *arguments):
        times.add(frame.time)
        return follow(aligner, frame, *arguments)

    monkeypatch.setattr(Aligner, "follow", noted)
    return times


def test_a_face_that_only_sways_is_fitted_in_few_frames_and_right_in_all(fits):
    found = track((scene(sway(number / 2)) for number in range(100)), fps=50)
    assert len(fits) < 40 and len(found.frame) == 100
    assert error(found.points, sway(found.frame / 2)).max() < 4


@pytest.mark.parametrize("settings", [{"smooth": False}, {"refine": True}])
def test_raw_and_refined_rows_are_each_fitted(fits, settings):
    track([scene(HERE)] * 20, **settings)
    assert len(fits) == 20


@pytest.mark.parametrize("point", [37, 44, 57])
@pytest.mark.parametrize("frame", [20, 21, 22])
def test_a_change_of_one_frame_at_an_eye_or_a_lip_is_fitted(fits, point, frame):
    still, place = scene(HERE), HERE + portrait_shape()[point]
    changed = cv2.ellipse(
        still.copy(), ((place.real, place.imag), (14, 6), 0), (230, 200, 180) if point < 48 else (60, 30, 30), -1
    )
    track(changed if number == frame else still for number in range(40))
    assert np.isclose(list(fits), frame / 25).any() and len(fits) < 20
