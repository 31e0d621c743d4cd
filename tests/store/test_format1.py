import json
import shutil
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import vidalign
from tests.footage import PROJECT, largest, rows, run, swaying, write_video
from tests.store.faults import power_cut
from vidalign import Filters, Result, track_videos
from vidalign.store.publisher import Publisher
from vidalign.store.schema import TABLES
from vidalign.store.workspace import Workspace

FROZEN = PROJECT / "tests/store/format1"
ONE = vidalign.Placement(1)


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    """The frozen result as `out`, with its video in `videos`."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FROZEN, "out")
    Path("videos").mkdir()
    shutil.copy(PROJECT / "examples/astronaut.mp4", "videos")


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def assert_holds_the_old_rows(out):
    for table in TABLES:
        before = rows(FROZEN, table)
        after = Result(out).table(table).select(before.column_names).to_pylist()
        assert [row for row in after if row["video"] == "astronaut.mp4"] == before.to_pylist()


def test_it_opens_whole_with_the_new_columns_null():
    video = Result("out").load("astronaut.mp4")
    assert video.landmarks.points.shape == (100, 68, 2) and len(video.frames) == 100 and len(video.tracks) == 1
    assert video.landmarks.points[0, 30] == pytest.approx([241, 173], abs=4)
    assert np.isnan(video.landmarks.mouth_visible).all() and video.info["rows_digest"] is None
    assert Result("out").table("landmarks", ["mouth_visible"])["mouth_visible"].null_count == 100
    assert_holds_the_old_rows("out")


def test_every_reader_leaves_it_untouched():
    summaries = [vidalign.export_tracks("out", name, name) for name in ("csv", "openface", "npz", "pts", "avsr-pickle")]
    summaries.append(vidalign.render_videos("out", "overlays", root="videos"))
    summaries.append(vidalign.crop_tracks("out", "crops", "auto-avsr", root="videos"))
    summaries.append(vidalign.write_report("out", "report.html", root="videos"))
    assert [(summary.tracks, summary.problems) for summary in summaries] == [(1, [])] * 8
    assert vidalign.export_tracks("out", "csv", "csv").skipped == 1
    shown = run("info", "out", "--verify")
    assert shown.returncode == 0 and "format           1" in shown.stdout
    compacted = vidalign.compact_result("out", "small")
    assert compacted.manifest.format_version == 3 and not compacted.damage(verify=True)
    assert_holds_the_old_rows("small")
    assert contents("out") == contents(FROZEN)


def test_track_upgrades_it_adds_to_it_and_says_what_redo_would_do():
    write_video(Path("videos/new.mp4"), swaying(10))
    Path("out/frames/notes.txt").write_text("mine")
    vidalign.export_tracks("out", "csv", "csv")
    tracked = run("track", "videos", "--root", "videos", "-o", "out")
    assert tracked.returncode == 0 and "(1 already done)" in tracked.stderr
    assert "1 video from an earlier release of the model; --redo" in tracked.stderr
    assert "1 video from an earlier release of the model; --redo" in run("info", "out").stdout
    assert_holds_the_old_rows("out")
    assert len(set(Result("out").table("videos")["model"].to_pylist())) == 2 and not Result("out").damage(verify=True)
    assert duckdb.sql("SELECT count(*) FROM 'out/landmarks/*.parquet'").fetchall()[0] == (110,)
    assert Path("out/frames/notes.txt").read_text() == "mine"
    assert not vidalign.export_tracks("out", "csv", "csv").problems
    assert track_videos("videos", "out", redo=True).outdated == track_videos("videos", "out").outdated == 0


def test_a_job_that_is_refused_upgrades_nothing():
    with pytest.raises(vidalign.UsageError, match="fps is null there"):
        track_videos("videos", "out", vidalign.Settings(fps=1), root="videos")
    assert json.loads(Path("out/vidalign.json").read_text())["format_version"] == 1


def test_a_crash_at_any_step_of_the_upgrade_mixes_no_folder_and_loses_no_row(monkeypatch):
    def upgrade(out):
        with closing(Workspace(out)) as workspace:
            manifest = Result(FROZEN).manifest
            Publisher(out, workspace, manifest, print).prepare(manifest.root, manifest.settings["model"])

    for steps in count():
        out = shutil.copytree(FROZEN, Path(f"crash{steps}").absolute())
        with power_cut(after=steps), suppress(OSError):
            upgrade(out)
            break
        for table in TABLES:
            assert len({tuple(pq.read_schema(file).names) for file in (out / table).glob("*")}) <= 1
        assert_holds_the_old_rows(out)
        upgrade(out)
        assert Result(out).manifest.is_current and not (out / ".work/upgrade").exists()
        assert_holds_the_old_rows(out)
    assert steps > 9


def test_a_damaged_one_is_mended_as_it_is_upgraded():
    largest("out/landmarks").unlink()
    assert Result("out").damage()[0].videos == ["astronaut.mp4"]
    assert track_videos("videos", "out", root="videos").frames == 100 == len(rows("out"))


def test_a_filter_on_what_it_never_measured_is_refused_and_deletes_nothing():
    def crop(**options):
        return vidalign.crop_tracks("out", "crops", "auto-avsr", root="videos", placement=ONE, **options)

    write_video(Path("videos/new.mp4"), swaying(10))
    track_videos("videos", "out", root="videos", placement=ONE)
    measures = Result("out").load("new.mp4").info["measures"]
    assert measures == ["pose", "openness", "visibility", "speaking", "gaze", "action_units"]
    assert crop().clips.count == 2
    clips = contents("crops")
    for options in {"filters": Filters(speaking=True)}, {"filters": Filters(mouth_visible=True)}, {"sync": True}:
        with pytest.raises(vidalign.UsageError, match=r"never measured in astronaut\.mp4: .* --redo"):
            crop(**options)
    assert contents("crops") == clips

    track_videos("videos/astronaut.mp4", "out", redo=True, placement=ONE)
    told = run("crop", "out", "-o", "crops", "--preset", "auto-avsr", "--speaking", "--workers", "1")
    assert told.returncode == 0 and "Deleted 2 files that an earlier run made" in told.stderr
