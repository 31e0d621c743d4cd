import cv2
import numpy as np
import pytest

from tests.footage import PROJECT, error, scene, sway
from tests.track.running import HERE, frames_of, track
from vidalign.geometry.frame import Frame
from vidalign.models.finding import Candidate
from vidalign.models.model import load_model
from vidalign.settings import Settings
from vidalign.track import live
from vidalign.track import tracker as tracker_module
from vidalign.track.history import Held, History
from vidalign.track.tracker import BLOCK_SECONDS, DELAY, FaceTracker
from vidalign.track.tracklets import FoundBy


def test_a_moving_face_is_one_track_on_its_true_path():
    found = track(scene(sway(number)) for number in range(260))
    assert found.frame.tolist() == list(range(260)) and not found.track.any()
    assert error(found.points, sway(found.frame)).max() < 4


def test_frames_come_out_in_order_within_the_delay():
    tracker, done = FaceTracker(load_model(), Settings()), []
    for frame in frames_of([scene()] * 300, fps=10):
        done += [info.number for part in tracker.push(frame) for info in part.frames]
        assert frame.time - len(done) / 10 <= DELAY + BLOCK_SECONDS + 0.2
    done += [info.number for part in tracker.finish(0.1) for info in part.frames]
    assert done == list(range(300))


def test_rows_begin_where_a_face_appears_between_two_scans():
    found = track([scene()] * 17 + [scene(HERE, scale=0.6)] * 30)
    assert found.frame.tolist() == list(range(17, 47)) and set(found.shots) == {0}


def test_a_face_that_flickers_by_is_not_reported():
    assert not len(track([scene()] * 24 + [scene(HERE, scale=0.6)] * 3 + [scene()] * 20).frame)


def test_a_video_of_one_frame_gives_its_face():
    assert track([scene(HERE)]).frame.tolist() == [0]


def test_a_short_gap_is_interpolated_with_less_confidence():
    face = scene(HERE, scale=0.6)
    found = track([face] * 20 + [scene()] * 4 + [face] * 20)
    filled = found.source == FoundBy.INTERPOLATED
    assert found.frame[filled].tolist() == [20, 21, 22, 23] and not found.track.any()
    assert found.confidence[filled].max() <= 0.5 < found.confidence[~filled].min()


@pytest.mark.parametrize("fps", [10, 60])
@pytest.mark.parametrize(("seconds", "tracks"), [(4.5, 1), (6, 2)])
def test_an_id_lasts_through_five_seconds_away_at_any_rate(fps, seconds, tracks):
    face = [scene(HERE, scale=0.6)] * fps
    found = track(face + [scene()] * int(seconds * fps) + face, fps)
    assert len(found.frame) == 2 * fps and len(set(found.track)) == tracks


def test_a_sudden_jump_loses_no_frame():
    places = [HERE] * 15 + [HERE + 40] * 15
    found = track(map(scene, places))
    assert not found.track.any() and FoundBy.INTERPOLATED not in found.source
    assert error(found.points, places).max() < 5


def test_nothing_crosses_a_cut():
    found = track([scene(HERE, scale=0.7)] * 20 + [scene(HERE + 6, scale=0.7, wall="chelsea")] * 20)
    assert found.shots == found.track.tolist() == [0] * 20 + [1] * 20
    assert error(found.points[19:21], [HERE, HERE + 6], 0.7).max() < 4


def test_a_flash_and_a_light_switched_on_are_no_cuts():
    lit = scene(HERE)
    found = track([lit // 5] * 15 + [lit] * 15 + [np.full_like(lit, 255)] * 2 + [lit] * 15)
    assert set(found.shots) == set(found.track) == {0} and len(found.frame) == 47


def test_max_faces_keeps_the_running_track_and_says_so():
    alone = scene(80 + 120j, scale=0.6)
    both = alone.copy()
    both[:, 160:] = scene(240 + 120j, scale=0.9)[:, 160:]
    found = track([alone] * 20 + [both] * 30, max_faces=1)
    assert found.dropped and found.frame.tolist() == list(range(50)) and found.points[..., 0].max() < 160
    assert track([both] * 10, max_faces=1).points[..., 0].min() > 160


def test_more_faces_than_the_limit_cost_only_the_extra_faces(monkeypatch):
    monkeypatch.setattr(tracker_module, "MOST_FACES", 1)
    found = track([scene(80 + 120j, 240 + 120j)])
    assert found.over_limit and found.frame.tolist() == [0]


def test_min_face_leaves_smaller_faces_out():
    assert not len(track([scene(HERE, scale=0.5)] * 10, min_face=90).frame)


@pytest.mark.parametrize(("size", "fps"), [((2160, 3840), 60), ((720, 1280), 1000)])
def test_the_look_back_buffer_keeps_to_its_budget(size, fps):
    history, stride = History(), []
    for number in range(min(3 * fps, 1200)):
        stride.append(Held(number, Frame.of(np.zeros(size, np.uint8), number / fps)))
        if len(stride) == 8:
            history.add(stride, is_close_up=False)
            latest, stride = stride[-1:], []
    assert 0 < sum(held.frame.luma.nbytes for past in history.backwards(latest) for held in past) <= 150e6


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_video_on_its_side_or_upside_down_is_tracked(turns):
    found = track(np.rot90(scene(sway(number)), -turns) for number in range(20))
    assert found.frame.tolist() == list(range(20)) and not found.track.any()
    assert np.abs((found.measures["roll"] - 90 * turns + 180) % 360 - 180).max() < 15


def test_someone_who_lies_down_beside_an_upright_face_is_found_from_the_start():
    alone = np.hstack([scene(120 + 120j, size=(240, 240)), scene(size=(240, 240))])
    alone = np.hstack([alone, scene(size=(480, 240), wall="rocket")])
    both = alone.copy()
    both[:, 240:480] = np.rot90(scene(120 + 120j, size=(240, 240)))
    found = track([alone] * 20 + [both] * 45)
    assert found.frame[found.track == 1].tolist() == list(range(20, 65)) and found.track.max() == 1


def test_a_crowd_over_the_limit_keeps_its_largest_faces():
    head = scene(32 + 36j, scale=0.4, size=(64, 72))
    crowd = np.tile(head, (15, 20, 1))
    crowd[:216, :256] = scene(128 + 108j, size=(256, 216))
    found = track([crowd] * 2, min_face=32)
    assert found.over_limit and not found.dropped and np.bincount(found.frame).tolist() == [256, 256]
    assert np.ptp(found.points[..., 0], axis=1).max() > 80


def test_clutter_that_is_larger_and_comes_first_does_not_hide_a_face(monkeypatch):
    def with_clutter(model, *arguments, detect=live.scan):
        return [Candidate(0.9, 2.5j * model.cascade.mean + HERE, 240), *detect(model, *arguments)]

    monkeypatch.setattr(live, "scan", with_clutter)
    monkeypatch.setattr(live, "TO_BEGIN", -100)
    for settings in {}, {"max_faces": 1}:
        found = track([scene(HERE, scale=0.6)] * 10, **settings)
        assert len(found.frame) == 10 and error(found.points, HERE, 0.6).max() < 5 and not found.dropped


def test_a_plain_dark_thing_before_a_face_gets_no_fitted_rows():
    face, covered = scene(HERE, scale=0.6), scene(HERE, scale=0.6)
    covered[60:180, 100:220] = 20
    found = track([face] * 20 + [covered] * 11 + [face] * 20)
    assert found.frame.tolist() == [*range(20), *range(31, 51)] and not found.track.any()


def test_a_format_1_model_tracks_with_the_built_in_weights():
    tracker = FaceTracker(load_model(PROJECT / "tests/models/format1"), Settings())
    parts = [part for frame in frames_of(map(scene, map(sway, range(20)))) for part in tracker.push(frame)]
    (finished,) = parts + tracker.finish(0.04)
    assert finished.rows.frame.tolist() == list(range(20)) and not finished.rows.track.any()


@pytest.mark.parametrize("paper", [40, 200])
def test_letters_in_a_ring_get_no_track(paper):
    logo, ink = np.full((240, 320, 3), paper, np.uint8), [240 - paper] * 3
    cv2.ellipse(logo, ((160, 120), (130, 160), 0), ink, 5, cv2.LINE_AA)
    for text, corner in ("OO", (125, 115)), ("U", (145, 165)):
        cv2.putText(logo, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 1.5, ink, 4, cv2.LINE_AA)
    assert not len(track([logo] * 20).frame)
