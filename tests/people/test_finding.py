import shutil
import unicodedata
from pathlib import Path

import duckdb
import pytest
from PIL import Image

import vidalign
from tests.footage import PROJECT, flip_bit, largest, photo, rows, run, scene, write_video
from tests.people.cast import EMBEDDER, film, find, labels, picture, save_photo, write_embedder
from vidalign.engine.units import Context, Unit
from vidalign.jobs.people.embedder import Embedder
from vidalign.jobs.people.known import EmbedPhoto

FOUND = {"alone.mp4": [0], "both.mp4": [1, 0], "mirror.mp4": [2, 2], "nobody.mp4": []}


def track(**options):
    return vidalign.track_videos("videos", "out", placement=vidalign.Placement(1), **options)


def test_tracks_of_one_person_share_an_id_and_a_second_run_decodes_nothing(work):
    assert labels() == FOUND
    shutil.rmtree("videos")
    summary = find()
    assert (summary.skipped, summary.tracks, summary.people, summary.problems) == (3, 0, 3, [])
    assert labels() == FOUND and rows("out", "people").column_names[:4] == ["video", "track", "person", "name"]


def test_ids_stay_as_videos_are_added_and_old_rows_never_meet_new_tracks(work):
    film(work / "videos/a_new_one.mp4", "blue", frames=100)
    film(work / "videos/both.mp4", "red", "blue", frames=20)
    track()
    joined = "SELECT DISTINCT video FROM 'out/people/*.parquet' JOIN 'out/tracks/*.parquet' USING (video, track)"
    assert sorted(duckdb.sql(joined).fetchall()) == [("alone.mp4",), ("mirror.mp4",)]
    assert "run `vidalign people` for 3 more tracks" in run("info", "out").stdout
    problems = vidalign.crop_tracks("out", "crops", "arcface", person=2, placement=vidalign.Placement(1)).problems
    assert [problem.video for problem in problems if "vidalign people" in problem.reason] == [
        "a_new_one.mp4",
        "both.mp4",
    ]
    assert find().tracks == 3
    assert labels() == FOUND | {"a_new_one.mp4": [2], "both.mp4": [0, 2]}
    assert len(rows("out", "embeddings")) == 6  # Green's is gone with the video.

    film(work / "videos/later.mp4", "green")
    track(redo=True)  # which gives the other videos the rows that they had
    assert find().tracks == 1 and labels()["later.mp4"] == [3]


def test_a_table_from_before_a_video_was_tracked_anew_is_not_believed(work):
    shutil.copytree("out/people", "kept")
    film(work / "videos/alone.mp4", "green")
    track()
    shutil.copytree("kept", "out/people", dirs_exist_ok=True)
    assert labels()["alone.mp4"] == [] and len(vidalign.Result("out").table("people")) == 4


def test_without_its_embeddings_a_result_is_whole_and_keeps_its_ids(work):
    shutil.rmtree("out/embeddings")
    assert labels() == FOUND and vidalign.Result("out").damage(verify=True) == []
    Path("videos/alone.mp4").unlink()
    assert [problem.video for problem in find().problems] == ["alone.mp4"]
    assert labels() == FOUND


def test_compact_keeps_the_people_and_not_the_embeddings(work):
    vidalign.compact_result("out", "small")
    assert labels("small") == FOUND and not Path("small/embeddings").exists()


@pytest.mark.slow
def test_shards_give_the_same_table_and_only_the_last_writes_it(work):
    before = rows("out", "people")
    for folder in "people", "embeddings":
        shutil.rmtree(f"out/{folder}")
    waiting = []
    for shard in 2, 0, 1:
        waiting.append(find(placement=vidalign.Placement(1, (shard, 3))).waiting)
        assert Path("out/people").exists() == (not waiting[-1])
    assert waiting[0] and rows("out", "people").equals(before)


def test_a_threshold_is_remembered_and_another_one_groups_anew(work):
    write_video(work / "videos/orange.mp4", [picture("red") // 3 * 2 + picture("green") // 3] * 10)
    track()
    assert find().people == 3 and labels() == FOUND | {"orange.mp4": [0]}
    assert find(threshold=0.95).people == 4 and find().threshold == 0.95
    assert labels() == FOUND | {"orange.mp4": [3]}
    assert find(threshold=0.5).people == 3 and labels() == FOUND | {"orange.mp4": [0]}


def test_damage_is_noticed_and_mended(work):
    table = largest("out/people")
    whole, sound = table.read_bytes(), rows("out", "people").to_pylist()
    for position in range(4, len(whole), 23):
        flip_bit(table, position)
        result = vidalign.Result("out")
        assert result.damage() or result.table("people").to_pylist() == sound
        table.write_bytes(whole)
    table.write_bytes(whole[:-20])
    flip_bit(largest("out/embeddings"), 40)
    told = run("info", "out")
    assert told.returncode == 3 and "Run `vidalign people` again" in told.stdout and "track`" not in told.stdout
    assert "new ids" in find().notes[0].text and labels() == FOUND


def test_a_face_that_is_never_clear_has_a_row_without_a_person(work):
    write_video(work / "videos/tiny.mp4", [scene(160 + 120j, scale=0.27)] * 10)
    vidalign.track_videos("videos/tiny.mp4", "small", vidalign.Settings(min_face=16))
    assert find("small").unclear == 1 and rows("small", "people")["person"].to_pylist() == [None]


def test_people_are_named_from_photos_and_keep_their_names(work):
    save_photo(work / "known" / unicodedata.normalize("NFD", "Zoë B. Red.PNG"), picture("red", wall="rocket"))
    save_photo(work / "known/Ann/holiday/1.png", picture("blue"))
    Path("known/Ann/Thumbs.db").write_text("not a photo")
    told = run("people", "out", "--embedder", "tint.onnx", "--known", "known", "--workers", "1")
    assert told.returncode == 0 and "3 people, at a threshold of 0.4." in told.stderr
    find()
    assert labels() == FOUND | {"alone.mp4": ["Zoë B. Red"], "both.mp4": [1, "Zoë B. Red"], "mirror.mp4": ["Ann"] * 2}


def test_a_photo_in_which_align_finds_one_face_is_taken(work):
    Path("known").mkdir()
    Image.fromarray(photo("astronaut")).save("known/Eileen.jpg")
    assert find(known="known").people == 3


def test_a_known_photo_may_be_over_pillows_limit(work, monkeypatch):
    save_photo(work / "Ann.png", picture("blue"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    task = EmbedPhoto(vidalign.Settings(), Embedder.of(work / "tint.onnx"))
    assert task(Unit("Ann.png", work / "Ann.png", None), Context()).argmax() == 2


def test_every_photo_without_exactly_one_face_is_named_and_nothing_changes(work):
    save_photo(work / "known/crowd.png", picture("red", "blue"))
    save_photo(work / "known/Ann/wall.png", scene())
    Path("known/cut.jpg").write_text("no photo")
    with pytest.raises(vidalign.UsageError, match=r"(?s)wall.png: it shows no face.*crowd.png: it shows 2 faces.*cut"):
        find(known="known")
    assert labels() == FOUND


@pytest.mark.parametrize("network", [None, EMBEDDER.replace("112, 112", "128, 128")])
def test_an_unfit_embedder_is_refused_and_costs_nothing(work, network):
    write_embedder("other.onnx", network) if network else Path("other.onnx").write_text("version https://git-lfs")
    with pytest.raises(vidalign.UsageError, match=r"other.onnx: must be an ONNX network from 1 x 3 x 112 x 112"):
        find(embedder="other.onnx")
    assert find().skipped == 3 and labels() == FOUND


@pytest.mark.parametrize("wrong", [{"threshold": 45}, {"threshold": float("nan")}, {"known": "no"}, {"embedder": "no"}])
def test_a_wrong_option_is_named(work, wrong):
    with pytest.raises(vidalign.UsageError, match=f"--{next(iter(wrong))}"):
        find(**wrong)


def test_a_result_of_format_1_has_no_people_until_it_is_upgraded(work):
    shutil.copytree(PROJECT / "tests/store/format1", "old")
    before = vidalign.Result("old").table("landmarks")
    assert len(vidalign.Result("old").table("people")) == 0
    assert {problem.reason[:18] for problem in find("old").problems} >= {"it is no longer at"}
    after = vidalign.Result("old")
    assert after.manifest.is_current and after.table("landmarks").equals(before)
