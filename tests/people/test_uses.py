from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import vidalign
from tests.export.test_report import data_of, in_a_browser, needs_browser
from tests.footage import read_video
from tests.guides.following import steps_of
from tests.people.cast import find, picture, save_photo
from vidalign.export.crops.person_choice import person_choice
from vidalign.export.drawing import track_colour

SCREEN_TIME, TOGETHER = (step.code for step in steps_of("behaviour")[3:5])
MARKUP = "<img src=x onerror=document.title='ran'>"
ONE = vidalign.Placement(1)


def name(work, **colours):
    for person, colour in colours.items():
        save_photo(work / f"known/{person}.png", picture(colour))
    find(known="known")


def test_the_documented_queries_count_a_mirrored_person_once(work):
    times = {person: (seconds, videos) for person, _, seconds, _, videos in duckdb.sql(SCREEN_TIME).fetchall()}
    assert times == {0: (pytest.approx(2.4), 2), 1: (pytest.approx(0.8), 1), 2: (pytest.approx(0.32), 1)}
    assert duckdb.sql(TOGETHER).fetchall() == [(0, 1, pytest.approx(0.8), 1)]


def test_crop_takes_a_person_by_name_or_id_and_its_manifests_say_who(work):
    name(work, Ann="red", **{"2": "green"})
    assert vidalign.crop_tracks("out", "crops", "arcface", track="main", person=" ann", placement=ONE).clips.count == 2
    stretches = pq.read_table("crops/manifest/tracks").to_pylist()
    assert {(row["person"], row["name"], row["reason"]) for row in stretches} == {
        (0, "Ann", None),
        (None, None, "not chosen by --person"),
    }
    assert pq.read_table("crops/manifest/frames")["name"].to_pylist() == ["Ann"] * 60
    result = vidalign.Result("out")
    assert [person_choice(wanted, result) for wanted in ("0", "Person 1", 2)] == [{0}, {1}, {2}]
    for wanted, error in {"2": "both a name and an id", "7": "no such person", "Ben": "names include 2, Ann"}.items():
        with pytest.raises(vidalign.UsageError, match=error):
            person_choice(wanted, result)


def test_an_overlay_gives_a_person_one_colour_and_is_stale_once_they_are_named(work):
    vidalign.render_videos("out", "overlays", placement=ONE)
    frame = read_video("overlays/mirror.mp4")[4][1].astype(int)
    is_their_colour = np.abs(frame - track_colour(2)[::-1]).max(axis=2) < 25
    assert is_their_colour[:, :160].sum() > 300 and is_their_colour[:, 160:].sum() > 300
    name(work, Ann="blue")
    assert vidalign.render_videos("out", "overlays", placement=ONE).files == 1


@needs_browser
def test_the_report_has_people_and_the_spread_of_faces_but_no_embedding(work, tmp_path):
    name(work, **{MARKUP: "red"})
    vidalign.write_report("out", "report.html", placement=ONE)
    data = data_of("report.html")
    people = [(person["label"], person["seconds"], len(person["videos"])) for person in data["people"]]
    assert people == [(MARKUP, 2.4, 2), ("person 1", 0.8, 1), ("person 2", 0.32, 1)]
    assert [sum(bars["seconds"]) for bars in data["spread"].values()] == pytest.approx([3.84] * 4, abs=0.03)
    assert "embedding" not in Path("report.html").read_text()
    document = in_a_browser(work / "report.html", tmp_path)
    assert "<title>vidalign report: out</title>" in document and "<h2>&lt;img src=x" in document
    assert "id 0, on screen 2.4 s, talking unknown, in 2 videos" in document and "<b>3</b>" in document
