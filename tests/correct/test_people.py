import shutil
from pathlib import Path

import numpy as np
import pytest

import vidalign
from tests.correct.doing import ONE, correct, files, line, redo, tables, undo, who
from tests.people.cast import film, find, picture, save_photo
from vidalign import UsageError
from vidalign.store.boxes import Boxes

pytestmark = pytest.mark.usefixtures("work")
ALONE, GREEN, RED, BLUE, LATER_GREEN = (
    ("alone.mp4", 0),
    ("both.mp4", 0),
    ("both.mp4", 1),
    ("cut.mp4", 0),
    ("cut.mp4", 1),
)


@pytest.fixture
def ids(work):
    find()
    found = who()
    assert found[ALONE] == found[RED] != found[GREEN] == found[LATER_GREEN] != found[BLUE]
    return found


def test_a_name_without_a_run_of_people_binds_the_first_run():
    before = tables()
    named = correct(
        line("name", *ALONE, name="Ann"), line("name", *GREEN, name="Ben"), line("name", *BLUE, name=" ben")
    )
    assert who() == {ALONE: "Ann", GREEN: "Ben", BLUE: "Ben"}
    undo(*named)
    assert tables() == before
    correct(line("name", *ALONE, name="Ann"))
    find()
    assert who()[ALONE] == who()[RED] == "Ann" != who()[GREEN]


def test_two_names_stay_two_people_however_alike_they_look():
    correct(line("name", *ALONE, name="Ann"), line("name", *RED, name="Her twin"))
    for threshold in None, 0.1:
        find(threshold=threshold)
        assert (who()[ALONE], who()[RED]) == ("Ann", "Her twin")
    with pytest.raises(UsageError, match="Ann and Her twin are two people"):
        correct(line("merge", person=0, other_person=1))


def test_merges_and_moves_outlast_new_grouping_and_are_undone_after_it(ids):
    made = correct(line("merge", person=ids[BLUE], other_person=ids[GREEN]), line("move", *RED))
    corrected = who()
    assert corrected[GREEN] == corrected[LATER_GREEN] == ids[BLUE] and corrected[RED] not in ids.values()
    redo("both.mp4")
    find(threshold=0.6)
    assert who() == corrected
    undo(*made)
    assert who() == ids


def test_one_name_is_one_person_and_a_named_track_goes_alone(ids):
    first, second = correct(line("name", person=ids[RED], name="Ann"), line("name", person=ids[BLUE], name="Ann"))
    correct(line("name", *GREEN, name="Ann"))
    people = vidalign.Result("out").table("people").to_pylist()
    assert {row["person"] for row in people if row["name"] == "Ann"} == {ids[RED]}
    reds = [track for track, person in ids.items() if person == ids[RED]]
    assert who() == ids | dict.fromkeys([*reds, BLUE, GREEN], "Ann")
    undo(first, second)
    assert who() == ids | {GREEN: "Ann"}


@pytest.mark.slow
def test_a_given_name_beats_a_photo_and_reaches_new_videos(ids):
    correct(line("name", person=ids[RED], name="Ann"))
    save_photo(Path("cast/Somebody.png"), picture("red"))
    film(Path("videos/new.mp4"), "red")
    vidalign.track_videos("videos", "out", placement=ONE)
    find(known="cast")
    assert who()[RED] == who()["new.mp4", 0] == "Ann"
    shutil.rmtree("out/people")
    find()
    assert who()[RED] == "Ann" and "Somebody" not in who().values()


def test_people_follow_splits_joins_and_drops_and_come_back(ids):
    before = tables()
    made = correct(line("split", *ALONE, first_frame=1), line("drop", *GREEN))
    assert who()["alone.mp4", 0] == who()["alone.mp4", 1] == ids[ALONE] and GREEN not in who()
    find()
    undo(*made)
    assert tables() == before
    correct(line("drop", *GREEN, first_frame=3), line("drop", *RED, last_frame=2), line("join", *GREEN, other_track=1))
    assert who()[GREEN] == ids[GREEN] and RED not in who()


def test_a_list_that_splits_and_names_a_track_names_its_first_part():
    correct(line("name", *ALONE, name="Ann"), line("split", *ALONE, first_frame=20))
    assert who() == {ALONE: "Ann"}
    correct(line("name", "alone.mp4", 1, name="Ben"))
    with pytest.raises(UsageError, match="two names"):
        correct(line("join", *ALONE, other_track=1))


def test_naming_rewrites_no_video_and_can_be_changed_back(ids):
    before = {file: data for file, data in files().items() if file.parent.name in ("landmarks", "videos")}
    for name in "Ann", "=1+1", "Ann":
        correct(line("name", *GREEN, name=name), line("name", person=ids[RED], name=f"{name}e"))
        assert (who()[GREEN], who()[RED]) == (name, f"{name}e")
    assert before.items() <= files().items()


def test_a_name_reaches_every_piece_of_its_track_but_not_whoever_takes_its_place():
    def standing(tracks):
        return Boxes(np.arange(len(tracks)), np.array(tracks), *np.full((3, len(tracks)), 100.0))

    named = standing([0] * 50).take(np.r_[0:50:5, 49])
    assert standing([0] * 10 + [1] * 38 + [2] * 52).tracks_at(named) == [1, 0]
    assert standing([3] * 200).tracks_at(named) == [3]


def test_a_named_track_is_cropped_without_a_run_of_people():
    correct(line("name", *ALONE, name="Ann"))
    summary = vidalign.crop_tracks("out", "ann", "arcface", person="ann", placement=ONE)
    assert summary.problems == [] and summary.tracks == 1
