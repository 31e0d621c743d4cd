import json
import os
import shutil
from pathlib import Path

import pytest

import vidalign
from tests.footage import read_video, swaying, write_video
from vidalign import Settings, crop_tracks, export_tracks, render_videos, track_videos
from vidalign.store.export_records import record_path


def reasons(summary):
    return {problem.video: problem.reason for problem in summary.problems}


def test_a_users_video_in_the_place_of_an_overlay_is_tracked_and_never_deleted(tmp_path, monkeypatch):
    write_video(tmp_path / "in/b.mov", swaying(5))
    monkeypatch.chdir(tmp_path / "in")
    track_videos(".", "../r")
    render_videos("../r", ".")
    mine = write_video(Path("b.mp4"), swaying(7)).read_bytes()
    assert track_videos(".", "../r").frames == 7 and not render_videos("../r", ".").problems
    assert Path("b.mp4").read_bytes() == mine and len(read_video("b.mp4.mp4")) == 7


def test_an_edited_file_is_kept_even_with_its_old_size_and_time(work):
    export_tracks("out", "csv", "openface")
    before = os.stat("csv/one.csv")
    Path("csv/one.csv").write_text(edited := Path("csv/one.csv").read_text().replace("success", "checked"))
    os.utime("csv/one.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has been changed or replaced" in reasons(export_tracks("out", "csv", "openface", pose=True))["one.mp4"]
    assert Path("csv/one.csv").read_text() == edited and "pose_Rx" in Path("csv/sub/two.csv").read_text()


def test_two_results_never_replace_each_others_files(work):
    export_tracks("out", "csv", "csv")
    first = Path("csv/one.csv").read_text()
    track_videos(write_video(work / "others/one.mp4", swaying(5)), "other", root="others")
    assert "exported from another result" in reasons(export_tracks("other", "csv", "csv"))["one.mp4"]
    assert Path("csv/one.csv").read_text() == first and export_tracks("out", "csv", "csv").skipped == 3
    os.remove("csv/one.csv")
    assert not export_tracks("other", "csv", "csv").problems


def test_a_result_that_is_compacted_or_made_anew_still_owns_its_exports(work):
    export_tracks("out", "csv", "openface")
    assert export_tracks(vidalign.compact_result("out", "small"), "csv", "openface").skipped == 3
    shutil.rmtree("out")
    track_videos("videos", "out", Settings(smooth=False), root="videos")
    summary = export_tracks("out", "csv", "openface")
    assert not summary.problems and summary.files >= 1


def test_another_presets_clips_never_pass_for_done(work):
    crop_tracks("out", "crops", "syncnet")
    for name in "one", "sub", "manifest":
        shutil.rmtree(f"crops/{name}")
    crop_tracks("out", "crops", "auto-avsr")
    assert "one.mp4" in reasons(crop_tracks("out", "crops", "syncnet"))
    assert read_video("crops/one/track_000.mp4")[0][1].shape == (96, 96, 3)


def test_other_rows_from_the_same_file_are_exported_again(work):
    """As after a --redo by a release that tracks differently."""
    track_videos("videos", "raw", Settings(smooth=False), root="videos")
    export_tracks("out", "csv", "csv")
    before = Path("csv/one.csv").read_text()
    for table in "landmarks", "frames", "tracks", "videos":
        shutil.rmtree(f"out/{table}")
        shutil.move(f"raw/{table}", "out")
    assert not export_tracks("out", "csv", "csv").problems and Path("csv/one.csv").read_text() != before


def test_a_changed_source_is_named_even_when_done_and_a_missing_one_is_no_obstacle(work):
    export_tracks("out", "done", "csv")
    write_video(work / "videos/one.mp4", swaying(31))
    os.remove("videos/sub/two.mkv")
    for folder in "done", "new":
        found = reasons(export_tracks("out", folder, "csv"))
        assert list(found) == ["one.mp4"] and "changed since" in found["one.mp4"]
    assert Path("new/sub/two.csv").exists() and not Path("new/one.csv").exists()


@pytest.mark.parametrize("text", ["", "null", '{"files": [["../x", 1, 1, "a"]], "owners": [], "signature": "a"}'])
def test_after_a_damaged_record_identical_files_are_taken_back_and_others_are_safe(work, text):
    export_tracks("out", "csv", "csv")
    for record in Path("csv/.vidalign/csv").iterdir():
        record.write_text(text)
    Path("csv/one.csv").write_text("mine")
    assert (
        list(reasons(export_tracks("out", "csv", "csv"))) == ["one.mp4"] and Path("csv/one.csv").read_text() == "mine"
    )


def test_a_record_of_names_alone_vouches_only_for_files_that_are_older_than_it(work):
    Path("csv/sub").mkdir(parents=True)
    Path("csv/.vidalign/csv").mkdir(parents=True)
    for video, name in ("one.mp4", "one.csv"), ("sub/two.mkv", "sub/two.csv"):
        Path("csv", name).write_text("an earlier export")
        record_path(Path("csv"), "csv", video).write_text(json.dumps(["0" * 24, [name]]))
    later = os.stat("csv/one.csv").st_mtime + 60
    os.utime("csv/one.csv", (later, later))
    assert list(reasons(export_tracks("out", "csv", "csv"))) == ["one.mp4"]
    assert Path("csv/sub/two.csv").read_text().startswith("video,frame")
