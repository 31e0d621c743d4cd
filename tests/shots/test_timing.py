"""Jumps in time, and frames that are far apart."""

import numpy as np
import pytest

from bench.common import clip
from bench.frames import read_frames, track_frames
from tests.footage import error, needs_data, scene, sway
from tests.track.running import HERE, track
from vidalign.track.tracklets import FoundBy

FACE = scene(HERE)
KEYFRAMES = np.cumsum([0, 0.5, 10, 0.5, 2, 10, 10, 0.5, 6, 1]).tolist()


@pytest.mark.parametrize("before", [1, 2, 20, 39])
@pytest.mark.parametrize("seconds", [6, 36_000])
def test_a_track_ends_at_a_jump_in_time(before, seconds):
    found = track([FACE] * 40, times=[number / 25 + seconds * (number >= before) for number in range(40)])
    assert found.track.tolist() == [0] * before + [1] * (40 - before)
    assert FoundBy.INTERPOLATED not in found.source and set(found.shots) == {0}


@pytest.mark.parametrize(
    ("times", "tracks"),
    [
        ([0, 36_000], [0, 1]),
        ([0, 10], [0, 0]),
        ([0, 2, 36_000, 36_002], [0, 0, 1, 1]),
        ([0, 0.04, 36_000, 72_000, 72_000.04], [0, 0, 1, 2, 2]),
        ([0, 0.04, 3, 3.04], [0] * 4),
        ([0, 5, 10, 15], [0] * 4),
        ([0, 3600, 7200, 10_800], [0] * 4),
        (KEYFRAMES, [0] * 10),
    ],
)
def test_only_a_step_far_longer_than_its_neighbour_is_a_jump(times, tracks):
    assert track([FACE] * len(times), times=times).track.tolist() == tracks


@pytest.mark.parametrize("times", [np.arange(10) / 2, np.arange(10) * 5.0, np.array(KEYFRAMES)])
def test_a_face_that_moves_between_far_frames_keeps_its_rows_and_its_id(times):
    places = [70 + 120j, 250 + 110j, 160 + 130j, 80 + 100j, 240 + 140j] * 2
    found = track([scene(place, scale=0.7) for place in places], times=times.tolist())
    assert found.frame.tolist() == list(range(10)) and error(found.points, places, 0.7).max() < 5
    assert set(found.shots) == set(found.track) == {0}


def test_a_face_in_a_single_far_frame_gets_its_row():
    assert track([scene()] * 3 + [scene(HERE, scale=0.7)] + [scene()] * 3, fps=2).frame.tolist() == [3]


def test_a_cut_between_far_frames_is_found():
    found = track([scene(HERE, scale=0.6, wall="rocket")] * 3 + [scene(HERE, scale=0.6, wall="chelsea")] * 3, fps=1)
    assert found.shots == found.track.tolist() == [0, 0, 0, 1, 1, 1]


def test_a_range_keeps_the_numbers_of_its_source():
    numbers = range(9007, 9067, 2)
    found = track(map(scene, map(sway, range(30))), times=[number / 50 for number in numbers], numbers=numbers)
    assert found.frame.tolist() == list(numbers) and not found.track.any()


@needs_data
@pytest.mark.parametrize(("name", "people"), [("three_people_office", 3), ("expressions_hand_occlusion", 1)])
def test_real_people_keep_their_ids_at_two_frames_a_second_and_fewer(name, people):
    frames = [frame for frame in read_frames(clip(name)) if frame.number % 14 == 0]
    for chosen, ids in (frames, 2 * people - 1), (frames[::10], 3 * people - 2):
        found = track_frames(chosen)
        assert found.cuts == [] and found.tracks <= ids
        assert len(found.rows.frame) >= 0.85 * people * len(chosen)
