import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vidalign
from tests.export.datasets.sets import ONE, build, film, parts, reasons, samples
from tests.export.test_report import in_a_browser, needs_browser
from tests.footage import PROJECT, read_video, run, scene, write_video
from tests.isolation import ISOLATED, can_isolate
from tests.sources.servers import contents
from vidalign import Placement, UsageError

AGAIN = "my test/again v1.2.mp4"
MARKUP = "<img src=x onerror=document.title='ran'>"


def test_a_sample_has_its_clip_its_scores_and_points_in_the_crops_pixels(work):
    (sample,) = (row for row in samples() if row["video"] == AGAIN)
    folder = Path("set", sample["part"])
    points = np.load(folder / sample["points_path"])
    assert points.shape == (30, 68, 2) and len(read_video(folder / sample["file_name"])) == sample["frames"] == 30
    (found,) = vidalign.align_image(cv2.copyMakeBorder(read_video(folder / sample["file_name"])[0][1], *[40] * 4, 0))
    assert np.linalg.norm(found.points - 40 - points[0], axis=1)[17:].mean() < 1
    assert sample["duration"] == pytest.approx(1.2) and sample["sharpness"] > 0.31 and sample["mouth_visible"] > 0.5
    assert len(list(Path("set").rglob("*.mp4"))) == 11
    card = Path("set/README.md").read_text()
    assert "| all | 11 | 0.001 | 10 |" in card and "Non-commercial research only" in card and "64 px" in card


def test_the_command_says_what_each_reason_cost_also_when_it_has_nothing_to_cut(work):
    done = run("dataset", "out", "--preset", "arcface", "-o", "set", "--split", "80/10/10")
    lost = sum(row["duration"] for row in pq.read_table("set/left_out.parquet").to_pylist())
    assert done.returncode == 0 and "(11 already done)" in done.stderr and f"{lost:.1f} s  duplicate" in done.stderr
    assert not {"0.mp4", AGAIN} <= set(parts())


def test_a_second_run_writes_nothing_but_restores_what_is_missing(work):
    before = contents("set")
    summary = build()
    assert (summary.skipped, summary.files, summary.clips.count) == (11, 0, 11)
    next(Path("set/train").glob("*.mp4")).unlink()
    assert build().skipped == 11 and contents("set") == before


def test_shards_hold_the_same_samples_and_take_the_folders_place(work):
    before = samples()
    files = {name.rpartition("/")[2]: content for name, content in contents("set").items()}
    assert build(shards=True).deleted == 22
    after = samples()
    assert sorted(row["file_name"] for row in after) == sorted(row["file_name"] for row in before)
    assert len({row["shard"] for row in after if row["part"] == "train"}) == 8
    for row in after:
        with tarfile.open(Path("set", row["part"], row["shard"])) as tar:
            key, _ = row["file_name"].split(".")
            assert json.load(tar.extractfile(f"{key}.json"))["video"] == row["video"]
            assert tar.extractfile(row["file_name"]).read() == files[row["file_name"]]


@pytest.mark.slow
def test_the_last_shard_to_finish_writes_the_same_set(work):
    first = build("shared", placement=Placement(1, (0, 2)))
    assert first.waiting == 11 - first.inputs > 0 and not Path("shared/README.md").exists()
    assert build("shared", placement=Placement(1, (1, 2))).waiting == 0
    assert contents("shared") == contents("set")


@pytest.mark.slow
def test_a_cluster_writes_the_same_set(work):
    if not can_isolate():
        pytest.skip("no network namespace can be made")
    with tempfile.TemporaryDirectory() as scratch:  # Short enough for a socket's path.
        command = *ISOLATED, sys.executable, "-m", "tests.export.datasets.on_ray", scratch
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(PROJECT)}, check=True, timeout=600)
    assert contents("on_ray") == contents("set")


def test_a_blurred_a_dark_and_a_small_face_are_left_out_with_their_reasons(work):
    good = scene(160 + 120j)
    spoilt = {"blurred": cv2.blur(good, (11, 1)), "too dark": good // 7, "face_size": scene(160 + 120j, scale=0.5)}
    for name, picture in (spoilt | {"good": good}).items():
        write_video(work / f"mixed/{name}.mp4", [picture] * 6)
    vidalign.track_videos("mixed", "mixed_out", root="mixed", placement=ONE)
    with pytest.raises(UsageError, match=r"run `vidalign people \S*mixed_out`"):
        build("new", "mixed_out")
    assert not Path("new").exists()
    summary = build("new", "mixed_out", split="100/0/0")
    assert parts("new") == {"good.mp4": "train"} and reasons("new") == {(f"{name}.mp4", name) for name in spoilt}
    assert summary.clips.lost_seconds == pytest.approx(dict.fromkeys(spoilt, 0.24))
    lenient = build("new", "mixed_out", split="100/0/0", min_sharpness=0, min_brightness=0)
    assert (lenient.skipped, lenient.clips.count) == (4, 3)


def test_a_list_keeps_its_other_columns_and_its_text_stays_text(work):
    rows = f"Video;start;end;Text;take;duration;my_file_name\r\n{AGAIN};0,2;1;{MARKUP};007;long;a.wav\r\n"
    Path("list.csv").write_text(rows, "utf-16")
    build(segments="list.csv")
    (sample,) = samples()
    wanted = {"text": MARKUP, "take": "007", "duration_listed": "long", "my_file_name_listed": "a.wav", "frames": 20}
    assert {name: sample[name] for name in wanted} == wanted and sample["start_time"] == pytest.approx(0.2)
    assert "<img" not in Path("set/samples.html").read_text()
    pq.write_table(pa.table({"video": [AGAIN], "start": [0.2], "end": [1.0], "tags": [[1, 2]]}), "list.parquet")
    assert build(segments="list.parquet").skipped == 11 and samples()[0]["tags"] == [1, 2]


def test_subtitles_give_the_text_and_videos_without_them_are_counted(work):
    cues = (
        "WEBVTT\n\n00:00.000 --> 00:00.600\n<i>one</i>\n\n00:00.600 --> 00:01.200\ntwo\n\n00:09.000 --> 00:10.000\nlate"
    )
    Path("videos/my test/again v1.2.en.vtt").write_text(cues)
    Path("videos/1.srt").write_bytes("1\n00:00:00,000 --> 00:00:01,000\ncaf\xe9".encode("cp1252"))
    summary = build(subtitles=True)
    assert [(row["text"], row["frames"]) for row in samples()] == [("one", 15), ("two", 15)]
    assert len(summary.without_subtitles) == 9 and summary.clips.lost_seconds["no subtitles"] == pytest.approx(9 * 0.24)
    assert summary.problems == [("1.mp4", "failed", "1.srt is not UTF-8; save it as UTF-8")]


@needs_browser
@pytest.mark.slow
def test_the_page_shows_each_person_and_no_markup_from_a_name(work, tmp_path):
    shutil.copy("videos/1.mp4", f"videos/{MARKUP}.mp4")
    vidalign.track_videos("videos", "out", placement=ONE)
    build(split=(1, 0, 0))
    document = in_a_browser(work / "set/samples.html", tmp_path)
    assert "<title>Samples</title>" in document and "&lt;img src=x" in document
    assert all(f"person {person}</b>" in document for person in range(10))


def test_a_face_that_people_has_not_seen_is_in_no_part(work):
    film("videos/new.mp4", 3)
    vidalign.track_videos("videos", "out", placement=ONE)
    ((video, _, reason),) = build().problems
    assert video == "new.mp4" and "run `vidalign people" in reason and len(parts()) == 11


WRONG = {
    "--split takes the shares": {"split": "80/20"},
    "such as 80/10/10, not '1/1/x'": {"split": "1/1/x"},
    "no video in .* has NAME.srt": {"subtitles": True},
    "not both": {"subtitles": True, "segments": "list.csv"},
    "has no sound": {"sync": True},
    "must be 0 or more": {"min_sharpness": -1},
}


def test_a_wrong_request_or_one_that_keeps_nothing_leaves_the_set_as_it_was(work):
    before = contents("set")
    for words, options in WRONG.items():
        with pytest.raises(UsageError, match=words):
            build(**options)
    with pytest.raises(UsageError, match="not from a syncnet set of this result"):
        vidalign.build_dataset("out", "set", "syncnet")
    summary = build(min_brightness=255)
    assert not summary.parts and summary.clips.costs[0][0] == "too dark" and contents("set") == before


def test_a_card_that_was_edited_is_not_overwritten(work):
    Path("set/README.md").write_text("mine")
    before = contents("set")
    with pytest.raises(vidalign.VidalignError, match=r"README\.md has been changed"):
        build(shards=True)
    assert contents("set") == before
