import re
from pathlib import Path

import pandas as pd
import pytest

import vidalign
from tests.correct.doing import HEADER, ONE, correct, faces, files, line, redo, spans, tables, take_away, undo
from tests.footage import rows, run
from vidalign import UsageError

pytestmark = pytest.mark.usefixtures("work")


def test_a_drop_changes_every_table_shifts_no_id_and_needs_no_video():
    before = tables()
    take_away("both.mp4")
    take_away("sway.mp4")
    ids = correct(line("drop", "both.mp4", 0), line("drop", "sway.mp4", 0, first_frame=80))
    assert spans("both.mp4") == {1: (0, 19)} and spans("sway.mp4") == {0: (0, 79)}
    both = vidalign.Result("out").load("both.mp4")
    assert both.info["tracks"] == 1 and set(both.frames.faces) == {1}
    assert rows("out", "corrections").select(["id", "action"]).to_pydict() == {"id": [1, 2], "action": ["drop"] * 2}
    assert vidalign.Result("out").damage(verify=True) == []
    undo(*ids)
    assert tables() == before and len(rows("out", "corrections")) == 0
    assert correct(line("drop", "both.mp4", 0)) == [3]


def test_a_split_takes_the_next_free_id_and_keeps_it_when_another_is_undone():
    first, _, _ = correct(
        line("drop", "both.mp4", 1),
        line("split", "both.mp4", 0, first_frame=15),
        line("split", "both.mp4", 0, first_frame=5),
    )
    assert spans("both.mp4") == {0: (0, 4), 2: (15, 19), 3: (5, 14)}
    undo(first + 1)
    assert spans("both.mp4") == {0: (0, 4), 3: (5, 19)}
    redo("both.mp4")
    assert spans("both.mp4") == {0: (0, 4), 3: (5, 19)}


def test_a_join_mends_a_split_and_ids_are_those_from_before_the_list():
    before = tables()
    correct(line("split", "sway.mp4", 0, first_frame=30), line("split", "sway.mp4", 0, first_frame=60))
    correct(line("join", "sway.mp4", 0, other_track=1), line("join", "sway.mp4", 1, other_track=2))
    assert tables() == before


def test_a_list_with_wrong_rows_names_them_all_and_changes_nothing():
    before = files()
    wrong = {
        line("drop", "both.mp4", 7): "has no track 7",
        line("drop", "nowhere.mp4", 0): "no video 'nowhere.mp4'",
        line("split", "both.mp4", 0, first_frame=0): "cannot be split",
        line("join", "both.mp4", 0, other_track=1): "share frames",
        line("join", "cut.mp4", 0, other_track=1): "different shots",
        line("merge", person=0, other_person=1): "no person 0",
        line("name", "both.mp4", 0): "name takes",
        line("drop", "both.mp4", 0, first_frame=9, last_frame=3): "is before",
        line("drop", "both.mp4", 0, person=1): "drop takes",
        line("erase", "both.mp4", 0): "action must be",
        line("drop", "both.mp4", "one"): "whole number",
        line("drop", "both.mp4", 10**12): "whole number",
    }
    with pytest.raises(UsageError) as error:
        correct(line("drop", "alone.mp4", 0), *wrong)
    for number, cause in enumerate(wrong.values(), 3):
        assert re.search(f"line {number}: .*{cause}", str(error.value))
    assert len(str(error.value).splitlines()) == len(wrong) and files() == before


def test_applying_a_list_again_changes_nothing_even_after_it_has_grown():
    lines = [
        line("drop", "both.mp4", 0),
        line("split", "sway.mp4", 0, first_frame=30),
        line("name", "alone.mp4", 0, name="Ann"),
        line("move", "cut.mp4", 0),
    ]
    correct(*lines)
    before = files()
    assert correct(*lines) == [] and files() == before
    assert correct(*lines, line("drop", "gap.mp4", 0)) == [5]


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("Action;Video;Track;First Frame;Note\r\n;;;;\r\n DROP ; .\\sway.mp4 ;0,0;80;blurred\r\n", "utf-8-sig"),
        ("action\tvideo\ttrack\tfirst_frame\ndrop\tsway.mp4\t0.0\t80.0\n", "utf-16"),
        (None, None),
    ],
)
def test_a_list_is_read_as_spreadsheets_and_pandas_save_it(text, encoding):
    file = Path("list.csv" if text else "list.parquet")
    if text:
        file.write_bytes(text.encode(encoding))
    else:
        cells = {"action": "drop", "video": "sway.mp4", "track": 0, "first_frame": 80.0, "last_frame": float("nan")}
        pd.DataFrame([cells]).to_parquet(file)
    vidalign.correct_result("out", file)
    assert spans("sway.mp4") == {0: (0, 79)}


@pytest.mark.parametrize("column", ["frist_frame", "frame", "start"])
def test_a_mistyped_range_never_drops_the_whole_track(column):
    Path("list.csv").write_text(f"action,video,track,{column}\ndrop,sway.mp4,0,80")
    with pytest.raises(UsageError, match=f"{column} is no column"):
        vidalign.correct_result("out", "list.csv")


def test_exports_know_that_they_are_stale_and_take_ids_with_holes():
    vidalign.export_tracks("out", "csv", "csv", placement=ONE)
    correct(line("drop", "both.mp4", 0), line("split", "both.mp4", 1, first_frame=10))
    assert vidalign.export_tracks("out", "csv", "csv", placement=ONE).skipped == 4
    assert set(pd.read_csv("csv/both.csv")["track"]) == set(faces("both.mp4").track) == {1, 2}
    assert vidalign.export_tracks("out", "two", "csv", track=2, placement=ONE).tracks == 1


def test_the_command_applies_prints_and_undoes():
    Path("list.csv").write_text(f"{HEADER}\n{line('split', 'sway.mp4', 0, first_frame=30)}")
    done = run("correct", "out", "list.csv")
    assert done.stdout == "   1  split: video sway.mp4, track 0, first_frame 30 -> track 1\n"
    assert run("correct", "out").stdout == done.stdout
    refused = run("correct", "out", "--undo", 1, "--undo", 7)
    assert refused.returncode == 2 and "no correction 7" in refused.stderr and len(spans("sway.mp4")) == 2
