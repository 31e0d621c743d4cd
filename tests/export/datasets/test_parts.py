import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import vidalign
from tests.export.datasets.sets import ONE, build, film, parts, samples, track_and_find
from tests.footage import PROJECT
from vidalign.export.datasets.parts import Split, shares_of


def people_in(part):
    return sorted({row["person"] for row in samples() if row["part"] == part})


def merge(person, other):
    Path("fix.csv").write_text(f"action,person,other_person\nmerge,{person},{other}\n")
    vidalign.correct_result("out", ["fix.csv"])


def test_ten_people_are_split_eight_one_one_unless_told_otherwise(work):
    assert [len(people_in(part)) for part in ("train", "validation", "test")] == [8, 1, 1]
    assert [tally.people for tally in build(split="50, 20, 30").parts.values()] == [5, 2, 3]
    assert len(people_in("test")) == 3 and build().files == 0


@pytest.mark.parametrize("shares", ["80/10/10", "98/1/1", "70/0/30"])
@pytest.mark.parametrize("at_a_time", [1, 10, 100])
def test_as_people_are_added_nobody_moves_and_no_part_is_empty(work, shares, at_a_time):
    result, earlier = vidalign.Result("out"), {}
    for count in range(at_a_time, 101, at_a_time):
        split = Split(work / "split.json", shares_of(shares))
        part_of = split.assign(result, {("0.mp4", 1000 - 3 * one): 1000 - 3 * one for one in range(count)})
        split.save()
        assert earlier.items() <= part_of.items()
        assert count < 3 or len(set(part_of.values())) == sum(map(bool, split.shares))
        earlier = part_of
    counts = Counter(earlier.values())
    assert [counts[part] for part in ("train", "validation", "test")] == list(map(int, shares.split("/")))


@pytest.mark.slow
def test_people_stay_in_their_parts_through_new_videos_tracking_anew_and_new_ids(work):
    before = parts()
    for person in range(12):
        film(f"videos/more/{person}.mp4", person, frames=20 + person)
    track_and_find()
    assert build().skipped == 11
    grown = parts()
    assert before.items() <= grown.items() and all(
        grown[f"more/{one}.mp4"] == before[f"{one}.mp4"] for one in range(10)
    )
    vidalign.track_videos("videos", "out", placement=ONE, redo=True)
    assert not build().problems and parts() == grown
    ids = {row["video"]: row["person"] for row in samples()}
    shutil.rmtree("out/people")
    track_and_find()
    build()
    assert parts() == grown and ids != {row["video"]: row["person"] for row in samples()}


def test_people_who_are_merged_go_to_the_part_that_was_learnt_from(work):
    build(split="60/20/20")
    before, (tested, _), trained = parts(), people_in("test"), people_in("train")[1]
    merge(tested, trained)
    summary = build()
    assert summary.skipped == 11 and not summary.notes and tested in people_in("train")
    assert len(parts().items() - before.items()) == 1


def test_a_merge_empties_no_part(work):
    (tested,), trained = people_in("test"), people_in("train")[1]
    merge(trained, tested)
    ((_, note),) = build().notes
    assert people_in("test") == [trained] and len(samples()) == 11 and "has seen them" in note


@pytest.mark.slow
def test_a_result_of_format_2_gives_a_set_as_it_is_and_once_upgraded(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROJECT / "tests/store/format2", tmp_path / "old"))
    lenient = {"filters": vidalign.Filters(min_face_size=0, min_duration=0), "min_sharpness": 0}
    build(**lenient)
    before = parts()
    vidalign.track_videos("videos", "out", vidalign.Settings(model="open"), ONE)
    build(**lenient)
    assert (
        json.loads(Path("out/vidalign.json").read_text())["format_version"] == 3
        and parts() == before
        and len(set(before.values())) > 1
    )


@pytest.mark.slow
def test_a_result_of_format_1_gives_a_set_only_without_what_it_never_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(PROJECT / "tests/store/format1", "out")
    Path("videos").mkdir()
    shutil.copy(PROJECT / "examples/astronaut.mp4", "videos")
    options = {"split": "1/0/0", "root": "videos"}
    for _ in "as it is", "upgraded":
        with pytest.raises(vidalign.UsageError, match=r"never measured in astronaut\.mp4: .* --redo"):
            build(**options)
        build(mouth_visible=False, **options)
        assert [(row["video"], row["mouth_visible"]) for row in samples()] == [("astronaut.mp4", None)]
        vidalign.track_videos("videos", "out", root="videos", placement=ONE)
    vidalign.track_videos("videos", "out", root="videos", placement=ONE, redo=True)
    assert build(**options).clips.count == 1 and samples()[0]["mouth_visible"] > 0.5
