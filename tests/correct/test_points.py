import shutil
from pathlib import Path

import numpy as np
import pytest

import vidalign
from tests.correct.doing import ONE, Labelling, correct, faces, files, line, place, redo, spans, tables, take_away, undo
from tests.footage import error, scene, sway, swaying, write_video
from vidalign import InputError, UsageError
from vidalign.geometry.arrays import to_points
from vidalign.geometry.frame import Frame
from vidalign.jobs.correct.corrector import Corrector
from vidalign.jobs.correct.moves import carried
from vidalign.models.model import load_model
from vidalign.store.corrections import Request

pytestmark = pytest.mark.usefixtures("work")
BROWS, LOWER_LIP = list(range(17, 27)), [55, 56, 57, 58, 59, 65, 66, 67]


def moved(points, which, by):
    points = points.copy()
    points[which] += by
    return points


def test_a_moved_part_fades_over_its_neighbours_and_the_measures_follow():
    before, all_before = faces("sway.mp4"), tables()
    given = moved(moved(before.points[45], BROWS, (0, -4)), LOWER_LIP, (0, 4))
    made = place("sway.mp4", 45, given, track=0)
    after = faces("sway.mp4")
    assert (after.points[45] == given).all() and np.flatnonzero(after.source == "corrected").tolist() == [45]
    rise = (before.points - after.points)[:, BROWS, 1].mean(axis=1)
    assert rise[44] > 3.7 < rise[46] and np.abs(np.diff(rise)).max() < 0.3 and not rise[:7].any()
    assert (after.points[:, 27:48] == before.points[:, 27:48]).all()
    assert after.box[46, 1] < before.box[46, 1] - 3 and (after.mouth_open > before.mouth_open + 0.05)[40:50].all()
    assert after.pitch[45] != before.pitch[45]
    take_away("sway.mp4")
    undo(made.id)
    assert tables() == all_before


def test_a_slip_of_one_frame_is_not_carried_to_neighbours_that_are_right():
    right = to_points(faces("sway.mp4").points[40:50])
    frames = [Frame.of(scene(sway(number))[..., 1]) for number in range(40, 50)]
    slipped = right.copy()
    slipped[0, 48:] += 5j
    shapes = carried(load_model().cascade.mean, frames, slipped, right[0], np.linspace(1, 0.7, 10))
    assert np.abs(shapes - right).mean(axis=0).max() < 0.7


def test_a_drawn_face_is_followed_until_it_meets_its_track():
    correct(line("drop", "sway.mp4", 0, first_frame=20, last_frame=69))
    points = faces("sway.mp4").points[0] + (sway(40).real - sway(0).real, 0)
    assert place("sway.mp4", 40, points).tracks == (0,)
    after = faces("sway.mp4")
    assert after.frame.tolist() == list(range(90)) and set(after.track) == {0}
    assert error(after.points, sway(after.frame)).max() < 6 and not np.isnan(after.yaw).any()


def test_a_track_that_was_wrong_is_fitted_anew_from_the_corrected_frame():
    right = faces("sway.mp4").points
    place("sway.mp4", 45, right[45] + (15, 10), track=0)
    assert error(faces("sway.mp4").points[55], sway(55)) > 20
    place("sway.mp4", 50, right[50], track=0)
    assert error(faces("sway.mp4").points[50:], sway(np.arange(50, 90))).max() < 8


def test_what_the_model_takes_for_no_face_is_followed_by_its_pixels():
    write_video(Path("videos/cup.mp4"), (np.roll(scene(), 2 * number, axis=1) for number in range(20)))
    vidalign.track_videos("videos", "out", placement=ONE)
    points = faces("alone.mp4").points[0]
    assert place("cup.mp4", 5, points).new_track == 0
    after = faces("cup.mp4")
    assert np.abs(after.points - points - [[[2 * (frame - 5), 0]] for frame in range(20)]).max() < 2


@pytest.mark.parametrize("box", [(240, 125, 0, 0), (200, 75, 85, 100)])
def test_a_click_or_a_rough_box_finds_the_face(box):
    correct(line("drop", "both.mp4", 1))
    corrector, request = Corrector("out"), Request("face", "both.mp4", frame=7, box=box)
    (made,) = corrector.apply([request])
    found = faces("both.mp4")[faces("both.mp4").track == made.new_track]
    assert spans("both.mp4") == {0: (0, 19), 2: (0, 19)} and "corrected" not in found.source
    assert error(found.points, 240 + 120j).max() < 8
    with pytest.raises(UsageError, match="track 2 already"):
        corrector.apply([request])
    undo(1)
    assert spans("both.mp4") == {0: (0, 19), 1: (0, 19)}


def test_checking_a_frame_needs_no_video_but_moving_points_does():
    before = faces("sway.mp4")
    take_away("sway.mp4")
    corrector, request = Corrector("out"), Request("points", "sway.mp4", 0, frame=3)
    assert len(corrector.apply([request])) == 1 and corrector.apply([request]) == []
    assert (faces("sway.mp4").points == before.points).all() and faces("sway.mp4").source[3] == "corrected"
    request = Request("points", "sway.mp4", 0, frame=9, points=before.points[9] + 1)
    with pytest.raises(InputError, match=r"sway\.mp4: it is no longer at"):
        corrector.apply([request])
    assert Corrector("out", root="away").apply([request])


def test_a_corrected_export_moves_ticks_draws_and_deletes_once():
    drawn = faces("both.mp4").points[1]
    correct(line("drop", "both.mp4", 1))
    before, tool = faces("sway.mp4"), Labelling(fps=2.5)
    given = [tool.move("sway.mp4", frame, BROWS, (0, -rise)) for frame, rise in ((20, 4), (30, 2))]
    tool.face("alone.mp4", 10)["attributes"]["checked"] = True
    tool.document["annotations"].remove(tool.face("alone.mp4", 20))
    tool.draw("both.mp4", 10, drawn)
    assert len(tool.apply().added) == 5
    after, alone = faces("sway.mp4"), faces("alone.mp4")
    assert np.abs(after.points[[20, 30]] - given).max() < 0.04 and (after.source == "corrected").sum() == 2
    assert (before.points - after.points)[25, BROWS, 1].mean() == pytest.approx(3, abs=0.15)
    assert alone.source[10] == "corrected" and 20 not in alone.frame and len(alone) == 29
    assert spans("both.mp4") == {0: (0, 19), 2: (0, 19)}
    applied, rows = files(), tables()
    assert tool.apply().added == [] and files() == applied
    redo()
    assert tables() == rows


def test_an_export_is_read_after_a_tool_has_kept_only_names_and_points():
    tool = Labelling()
    given = tool.move("sway.mp4", 25, BROWS, (0, -4))
    tool.document["annotations"].remove(tool.face("both.mp4", 0, track=1))
    for item in *tool.document["images"], *tool.document["annotations"]:
        for name in "video", "frame", "track", "attributes":
            item.pop(name, None)
    shutil.rmtree("frames/images")
    assert [one.action for one in tool.apply().added] == ["drop", "points"]
    assert np.abs(faces("sway.mp4").points[25] - given).max() < 0.04
    assert vidalign.correct_result("out", shutil.make_archive("corrected", "zip", "frames")).added == []


def test_every_wrong_picture_of_an_export_is_named():
    tool, before = Labelling(), files()
    tool.move("alone.mp4", 0, BROWS, (0, -4))
    tool.image("sway.mp4", 0)["width"] = 100
    tool.face("sway.mp4", 25)["keypoints"] = [5, 5, 2] * 10
    tool.move("sway.mp4", 50, slice(None), (9000, 0))
    with pytest.raises(UsageError) as refusal:
        tool.apply()
    assert len(str(refusal.value).splitlines()) == 3 and files() == before
    assert all(cause in str(refusal.value) for cause in ("100 x 240", "10 points", "no face in a picture"))


@pytest.mark.slow
def test_points_come_back_right_in_a_turned_video_with_wide_pixels():
    pictures = (np.rot90(picture[::2], -1) for picture in swaying(12))
    write_video(Path("videos/turned.mp4"), pictures, rotation=90, aspect=2)
    vidalign.track_videos("videos", "out", placement=ONE)
    before, tool = faces("turned.mp4"), Labelling()
    tool.move("turned.mp4", 0, BROWS, (0, -4))
    tool.apply()
    moves = faces("turned.mp4").points - before.points
    assert np.abs(moves[:2, BROWS] - (0, -2)).max() < 0.2 and np.abs(moves[:, 27:]).max() < 0.1
