"""Cuts, dissolves and fades, and what only looks like one."""

import cv2
import numpy as np
import pytest

from tests.footage import scene, sway
from tests.track.running import HERE, track

FIRST, SECOND = scene(HERE, scale=0.7), scene(HERE, scale=0.7, wall="chelsea")
OTHER = scene(HERE + 15 + 45j, scale=0.5, wall="chelsea")


def mixed(first, second, frames):
    return [cv2.addWeighted(first, 1 - share, second, share, 0) for share in np.linspace(0, 1, frames + 2)[1:-1]]


def assert_two_shots(found, first, last):
    """The second begins within these frames, and each has a track of its own."""
    assert set(found.shots) == {0, 1} and first <= found.shots.index(1) <= last
    assert found.track.tolist() == [found.shots[frame] for frame in found.frame]


@pytest.mark.parametrize(("frames", "fps"), [(1, 25), (3, 25), (12, 25), (45, 25), (6, 10), (60, 60)])
def test_a_dissolve_begins_a_new_shot_and_a_new_track(frames, fps):
    found = track([FIRST] * 20 + mixed(FIRST, SECOND, frames) + [SECOND] * 20, fps)
    assert_two_shots(found, 20 + frames // 4, 20 + frames - frames // 4)
    assert len(found.frame) == 40 + frames


def test_a_dissolve_that_is_cut_short_by_the_end_still_parts_its_tracks():
    found = track([FIRST] * 20 + mixed(FIRST, SECOND, 20))
    assert found.shots[25] == 0 and found.shots[35] == 1 and found.track[0] != found.track[-1]


def test_a_dissolve_across_the_moment_when_frames_are_finished_leaves_them_in_order():
    found = track([FIRST] * 70 + mixed(FIRST, SECOND, 16) + [SECOND] * 60, fps=10)
    assert_two_shots(found, 74, 82)
    assert found.frame.tolist() == list(range(146))


def test_a_white_frame_between_two_pictures_is_one_cut():
    assert_two_shots(track([FIRST] * 20 + [np.full_like(FIRST, 255)] + [SECOND] * 20), 20, 21)


def test_a_fade_through_black_is_a_new_shot_only_if_the_picture_is_new():
    black = np.zeros_like(FIRST)
    out = [FIRST] * 15 + mixed(FIRST, black, 15) + [black] * 2
    assert_two_shots(track(out + mixed(black, SECOND, 15) + [SECOND] * 15), 30, 34)
    again = track(out + mixed(black, FIRST, 15) + [FIRST] * 15)
    assert set(again.shots) == set(again.track) == {0}


def test_a_cut_under_a_caption_is_found():
    pictures = [FIRST // 3, SECOND // 3]
    for picture in pictures:
        picture[190:] = 0
        for row in 30, 225:
            cv2.putText(picture, "BREAKING NEWS", (10, row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)
    assert_two_shots(track([pictures[0]] * 20 + [pictures[1]] * 20), 20, 20)


@pytest.mark.parametrize("step", [20, 45, 100])
def test_something_that_passes_before_the_lens_is_no_cut(step):
    coat, pictures = scene(wall="rocket") // 4, []
    for left in range(-320, 320, step):
        picture = FIRST.copy()
        picture[:, max(0, left) : left + 320] = np.roll(coat, left, axis=1)[:, max(0, left) : left + 320]
        pictures.append(picture)
    found = track([FIRST] * 15 + pictures + [FIRST] * 15)
    assert set(found.shots) == set(found.track) == {0}


def test_a_pan_and_a_lamp_that_comes_on_slowly_are_no_dissolve():
    pan = [np.roll(scene(sway(number), scale=0.7), 6 * number, axis=1) for number in range(50)]
    assert set(track(pan).shots) == {0}
    found = track([FIRST // 5] * 15 + mixed(FIRST // 5, FIRST, 25) + [FIRST] * 15)
    assert set(found.shots) == set(found.track) == {0}


@pytest.mark.parametrize("seed", range(3))
def test_any_jumble_of_edits_and_steps_gives_sound_rows(seed):
    rng = np.random.default_rng(seed)
    views = [FIRST, SECOND, scene(), np.zeros_like(FIRST), scene(90 + 120j, 230 + 120j, scale=0.7), FIRST[::-1, ::-1]]
    views.append(np.where(np.abs(FIRST.astype(int) - scene()) > 0, 255 - FIRST // 2, FIRST).astype(np.uint8))
    pictures, steps = [FIRST], [0.0]
    while len(pictures) < 250:
        view = views[rng.integers(len(views))]
        pictures += mixed(pictures[-1], view, rng.choice([0, 0, 1, 4, 12])) + [view] * rng.choice([1, 2, 5, 15])
        steps += [rng.choice([0.04, 0.04, 0.1, 0.5, 9])] + [rng.choice([0.02, 0.1, 0.1, 0.3])] * 30
        del steps[len(pictures) :]
    found = track(pictures, times=np.cumsum(steps).tolist())
    assert len(found.shots) == len(pictures) and set(np.diff(found.shots)) == {0, 1}
    assert len(set(zip(found.frame, found.track, strict=True))) == len(found.frame) > 50
    assert len(set(zip(found.track, np.array(found.shots)[found.frame], strict=True))) == found.track.max() + 1
    assert np.isfinite(found.points).all()


@pytest.mark.parametrize("surround", ["black", "white", "a still"])
def test_a_cut_in_phone_video_inside_a_wide_frame_is_found(surround):
    def inside(picture):
        wide = scene(size=(480, 240), wall="rocket")
        if surround != "a still":
            wide[:] = 0 if surround == "black" else 235
        wide[:, 170:310] = picture[:, 90:230]
        return wide

    assert_two_shots(track([inside(FIRST)] * 20 + [inside(OTHER)] * 20), 20, 20)
