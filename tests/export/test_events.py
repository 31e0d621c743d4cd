import shutil

import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import PROJECT
from vidalign.export.events.table import events_of
from vidalign.store.arrays import Landmarks

COLUMNS = ["video", "track", "person", "name", "kind", "start_time", "end_time"]


def events(kind, fps=25, seconds=10, **columns):
    """Each column is a function of time. Eyes and angles get the noise that the tracker leaves."""
    times, rng = np.arange(fps * seconds) / fps, np.random.default_rng(0)
    usual = {"confidence": 1.0, "left_eye_open": 0.3, "yaw": 10.0, "pitch": -5.0, "au12": 0.0, "speaking": 0.0}
    rows = {name: value + 0 * times for name, value in usual.items()}
    rows |= {name: function(times) for name, function in columns.items()}
    rows.setdefault("right_eye_open", rows["left_eye_open"])
    for name, noise in {"left_eye_open": 0.008, "right_eye_open": 0.008, "yaw": 0.3, "pitch": 0.3}.items():
        rows[name] = rows[name] + rng.normal(0, noise, len(times))
    return np.array(events_of(Landmarks(frame=times, time=times, **rows), times + 1 / fps)[kind]).reshape(-1, 2)


def shut(*spans):
    return lambda times: np.where(sum((times >= start) & (times < end) for start, end in spans), 0.05, 0.3)


def swings(degrees, hertz, cycles, start=3):
    return lambda times: degrees / 2 * np.cos(2 * np.pi * ((times - start) * hertz).clip(0, cycles))


@pytest.mark.parametrize("fps", [12, 25, 60, 240])
def test_a_blink_counts_once_and_a_long_closure_not_at_all(fps):
    found = events("blink", fps, left_eye_open=shut((1, 1.15), (1.6, 1.75), (3, 5), (8, 8.3)))
    assert found == pytest.approx(np.array([[1, 1.15], [1.6, 1.75], [8, 8.3]]), abs=1.1 / fps)


def test_a_wink_is_no_blink_and_one_eye_in_view_is_enough():
    assert not len(events("blink", left_eye_open=shut((1, 1.2)), right_eye_open=lambda times: 0.3 + 0 * times))
    assert len(events("blink", left_eye_open=shut((1, 1.2)), right_eye_open=lambda times: np.nan * times)) == 1


def test_lowered_eyes_do_not_blink_however_they_flutter():
    def lowered(times):
        return np.where(times < 4, 0.32, 0.17 + np.random.default_rng(1).normal(0, 0.025, len(times)))

    assert not len(events("blink", left_eye_open=lowered))


@pytest.mark.parametrize("fps", [15, 25, 60])
def test_swings_up_and_down_are_one_nod_and_sideways_one_shake(fps):
    assert events("nod", fps, pitch=swings(8, 2, 1)) == pytest.approx(np.array([[3, 3.5]]), abs=0.12)
    assert events("nod", fps, pitch=swings(6, 2.5, 5)) == pytest.approx(np.array([[3, 5]]), abs=0.12)
    assert events("shake", fps, yaw=swings(12, 2, 2)) == pytest.approx(np.array([[3, 4]]), abs=0.12)
    assert not len(events("shake", fps, pitch=swings(8, 2, 2))) and not len(events("nod", fps, yaw=swings(12, 2, 2)))


def test_other_moves_are_neither():
    assert not len(events("shake", yaw=swings(25, 1, 1)))  # a look aside
    assert not len(events("nod", pitch=swings(15, 0.25, 1)))  # a slow bow
    assert not len(events("nod", pitch=lambda times: np.interp(times, [2, 2.3, 4, 4.3], [0, -15, -15, 0])))
    assert not len(events("nod", pitch=lambda times: -10.0 * (times == 4)))  # a slip of the points
    assert not len(events("nod", pitch=swings(8, 2, 2), confidence=lambda times: 0.2 + 0 * times))


def test_smiles_and_speech_run_through_a_short_pause():
    def likely(times):
        return 1.0 * (shut((1, 2), (2.2, 3), (5, 5.1), (7, 8))(times) < 0.1)

    for found in events("smile", au12=likely), events("speech", speaking=likely):
        assert found == pytest.approx(np.array([[1, 3], [7, 8]]), abs=0.05)


def test_the_file_lists_the_portraits_smile(work):
    assert not vidalign.export_tracks("out", "events", "events").notes
    table = pd.read_csv("events/sub/two.csv")
    assert list(table.columns) == list(pd.read_csv("events/sub/none.csv").columns) == COLUMNS
    assert set(table.video) == {"sub/two.mkv"} and table.track.tolist() == [0, 1] and set(table.kind) == {"smile"}
    assert table.start_time.tolist() == [0, 0] and table.end_time.tolist() == pytest.approx([0.8, 0.8])


def test_what_could_not_be_sought_is_said(work):
    vidalign.track_videos("videos/one.mp4", "sparse", vidalign.Settings(fps=2))
    (note,) = vidalign.export_tracks("sparse", "events", "events").notes
    assert "no blinks, nods or shakes" in note.text
    shutil.copytree(PROJECT / "tests/store/format2", "old")
    assert all("no smiles" in note.text for note in vidalign.export_tracks("old/out", "old_events", "events").notes)


def test_csv_has_people_and_follows_them(tmp_path):
    out = shutil.copytree(PROJECT / "tests/store/format2", tmp_path / "old") / "out"
    vidalign.export_tracks(out, tmp_path / "csv", "csv")
    table, (person,) = pd.read_csv(tmp_path / "csv/alone.csv"), vidalign.Result(out).people("alone.mp4").values()
    assert set(table.person) == {person.id} and set(table.name.fillna("")) == {person.name or ""}
    shutil.rmtree(out / "people")
    assert vidalign.export_tracks(out, tmp_path / "csv", "csv").skipped == 0
    assert pd.read_csv(tmp_path / "csv/alone.csv").person.isna().all()


def test_a_name_stays_text_in_a_spreadsheet():
    from vidalign.export.text_files import person_columns

    people = {0: vidalign.Person(4, "=1+1"), 2: vidalign.Person(5, "Ann")}
    columns = person_columns(np.array([2, 0, 1]), people)
    assert columns["name"].to_pylist() == ["Ann", "'=1+1", None] and columns["person"].to_pylist() == [5, 4, None]
