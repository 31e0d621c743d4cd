import os
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

import vidalign
from tests.footage import rows, scene, swaying, write_video
from vidalign import Settings, UsageError, track_videos
from vidalign.sources.finding import find_videos
from vidalign.sources.state import FileState
from vidalign.store.export_records import without_exports


def statuses(out="out"):
    return {row["video"]: row["status"] for row in rows(out, "videos").to_pylist()}


def test_a_second_run_does_nothing_even_after_a_touch(work):
    files = sorted(Path("out").glob("*/*.parquet"))
    os.utime("videos/one.mp4", (0, 0))
    assert track_videos("videos", "out").skipped == 3
    assert sorted(Path("out").glob("*/*.parquet")) == files


def test_a_changed_videos_rows_replace_its_old_ones(work):
    write_video(work / "videos/one.mp4", swaying(12))
    Path("out/notes.txt").write_text("mine")
    assert track_videos("videos", "out").skipped == 2
    assert rows("out")["video"].to_pylist() == ["one.mp4"] * 12 + ["sub/two.mkv"] * 40
    assert Path("out/notes.txt").read_text() == "mine"


def test_redo_does_the_named_inputs_again_with_the_same_rows(work):
    before = rows("out")
    assert track_videos("videos/one.mp4", "out", redo=True).frames == 30
    assert rows("out").equals(before)


def test_a_failed_video_is_tried_again(work):
    Path("videos/late.mp4").write_text("still uploading")
    assert [problem.video for problem in track_videos("videos", "out").problems] == ["late.mp4"]
    assert statuses()["late.mp4"] == "failed"
    shutil.copy("videos/one.mp4", "videos/late.mp4")
    assert not track_videos("videos", "out").problems and statuses()["late.mp4"] == "ok"


def test_a_file_that_is_away_keeps_its_rows(work):
    os.remove("videos/one.mp4")
    assert track_videos(["videos/one.mp4", "videos/sub"], "out").count("failed") == 1
    assert statuses()["one.mp4"] == "ok" and len(rows("out")) == 70


def test_other_settings_are_refused_by_name(work):
    with pytest.raises(UsageError, match="smooth is true there and false now"):
        track_videos("videos", "out", Settings(smooth=False))


def test_a_result_moved_without_its_videos_resumes_from_any_folder(work, library, monkeypatch):
    track_videos("videos", "out")
    shutil.move("out", work.parent / "elsewhere")
    monkeypatch.chdir("videos/sub")
    assert track_videos(".", work.parent / "elsewhere").skipped == 2


def test_root_says_where_videos_have_moved_and_refuses_other_videos(work):
    shutil.move("videos", "moved")
    write_video(work / "others/one.mp4", [scene()] * 3)
    with pytest.raises(UsageError, match="holds other files"):
        track_videos("others", "out", root="others")
    assert track_videos("moved", "out", root="moved").skipped == track_videos("moved", "out").skipped == 3


def test_an_input_outside_the_root_is_refused_with_the_way_out(work):
    write_video(work / "more/a.mp4", [scene()])
    with pytest.raises(UsageError, match=r"outside the root.*--root"):
        track_videos("more", "out")


def test_a_folder_with_someones_tables_is_left_alone(work):
    (work / "theirs/frames").mkdir(parents=True)
    Path("theirs/frames/0001.jpg").write_text("theirs")
    with pytest.raises(UsageError, match="did not write"):
        track_videos("videos", "theirs")
    assert os.listdir("theirs") == ["frames"]


def test_keys_are_paths_as_typed_and_odd_names_work(work):
    names = ["-x.MP4", "a b/12:30 %d #1?.mp4", os.fsdecode(b"caf\xe9.mp4")]
    for name in names:
        Path("odd", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("videos/sub/none.mp4", Path("odd", name))
    assert not track_videos("odd", os.fsdecode(b"r\xe9sultat")).problems
    assert vidalign.Result(os.fsdecode(b"r\xe9sultat")).videos == [
        "odd/-x.MP4",
        "odd/a b/12:30 %d #1?.mp4",
        "odd/caf\\xe9.mp4",
    ]


def test_a_damaged_video_is_tried_again_when_only_its_time_shows_a_repair(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(20, 240, 320, 3), dtype=np.uint8)
    path = write_video(tmp_path / "a.mp4", noise)
    whole, before = path.read_bytes(), FileState.of(path).fingerprint
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux(video=0) if packet.size]
    for start in starts[1:]:
        path.write_bytes(whole[:start] + b"\xff" * 8 + whole[start + 8 :])
        if FileState.of(path).fingerprint == before:
            break
    assert track_videos(path, tmp_path / "out").count("damaged") == 1
    path.write_bytes(whole)
    summary = track_videos(path, tmp_path / "out")
    assert FileState.of(path).fingerprint == before and not summary.problems and summary.frames == 20


def test_our_own_overlays_and_crops_are_not_tracked_unless_they_are_asked_for(work):
    vidalign.render_videos("out", "videos/overlays", track="main")
    vidalign.crop_tracks("out", "videos", "arcface")
    assert track_videos("videos", "out").inputs == 3 and track_videos("videos/sub", "out").inputs == 2
    assert len(find_videos([str(work / "videos/overlays")], without_exports)) == 3
    shutil.copy("videos/one.mp4", "videos/overlays/one.mp4")
    assert len(find_videos([str(work / "videos")], without_exports)) == 4
