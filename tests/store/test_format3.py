"""`format3` holds a corrected result with named people, its videos and `align`'s table, all written by release 0.3."""

import shutil

import numpy as np
import pytest

import vidalign
from tests.footage import PROJECT, rows
from tests.people.cast import find, labels
from vidalign import Result
from vidalign.store.schema import TABLES

FROZEN = PROJECT / "tests/store/format3"
NAMED = {"alone.mp4": ["Zoë Red", "Zoë Red"], "both.mp4": ["Green", "Zoë Red"], "more/blue.mp4": []}
ACTIONS = ["split", "drop", "name", "points"]
ONE = vidalign.Placement(1)


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FROZEN, tmp_path / "copy"))


def assert_holds_the_old_rows(out):
    result = Result(out)
    for table in *TABLES, "people":
        before = rows(FROZEN / "out", table)
        after = result.table(table).select(before.column_names)
        assert sorted(after.to_pylist(), key=str) == sorted(before.to_pylist(), key=str)
    assert result.table("corrections")["action"].to_pylist() == ACTIONS
    assert labels(out) == NAMED and not result.damage(verify=True)


def corrected_points(out):
    faces = Result(out).load("both.mp4").landmarks
    return faces.points[faces.source == "corrected"]


def test_it_opens_whole_and_exports_read_it():
    assert_holds_the_old_rows("out")
    faces = Result("out").load("alone.mp4").landmarks
    assert np.isfinite([faces.gaze_yaw, faces.left_iris_x, faces.au12]).all()
    assert vidalign.export_tracks("out", "events", "events", placement=ONE).tracks == 4
    assert vidalign.render_photos("faces.parquet", "drawn", placement=ONE).tracks == 2
    vidalign.compact_result("out", "small")
    assert_holds_the_old_rows("small")


def test_its_corrections_and_names_outlast_tracking_anew():
    vidalign.track_videos("videos", "out", vidalign.Settings(model="open"), ONE, redo=True)
    find(embedder="tint.onnx")
    assert labels() == NAMED and all(Result("out").table("corrections")["found"].to_pylist())
    assert len(corrected_points("out")) == 1 and np.array_equal(
        corrected_points("out"), corrected_points(FROZEN / "out")
    )


def test_its_corrections_can_be_undone():
    assert len(vidalign.correct_result("out", undo=[1, 2, 3, 4]).undone) == 4
    assert [len(video.tracks) for video in Result("out")] == [1, 2, 1] and not len(corrected_points("out"))
