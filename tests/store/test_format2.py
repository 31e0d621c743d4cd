"""`format2` holds a result with named people, its videos and `align`'s table, all written by release 0.2."""

import json
import shutil
from pathlib import Path

import pytest

import vidalign
from tests.footage import PROJECT, rows
from tests.people.cast import find, labels
from vidalign import Result
from vidalign.store.schema import TABLES

FROZEN = PROJECT / "tests/store/format2"
NAMED = {"alone.mp4": ["Zoë Red"], "both.mp4": ["Green", "Zoë Red"], "broken.mp4": [], "more/blue.mp4": [2]}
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
    assert labels(out) == NAMED and not result.damage(verify=True)


def track(**options):
    return vidalign.track_videos("videos", "out", vidalign.Settings(model="open"), ONE, **options)


def test_it_opens_whole_and_every_export_reads_it():
    assert_holds_the_old_rows("out")
    assert Result("out").load("alone.mp4").info["measures"] is None
    filters = vidalign.Filters(mouth_visible=True)
    assert vidalign.crop_tracks("out", "crops", "arcface", filters=filters, person="Green", placement=ONE).tracks == 1
    assert vidalign.export_tracks("out", "csv", "csv", placement=ONE).tracks == 4
    assert vidalign.render_photos("faces.parquet", "drawn", placement=ONE).tracks == 2
    assert Result("out").manifest.format_version == 2
    assert vidalign.compact_result("out", "small").manifest.is_current
    assert_holds_the_old_rows("small")


def test_an_upgrade_keeps_its_people_and_their_embeddings():
    Path("videos/broken.mp4").unlink()
    assert track().skipped == 3 and Result("out").manifest.is_current
    assert_holds_the_old_rows("out")
    assert find().skipped == 3 and labels() == NAMED


def test_its_names_outlast_tracking_anew():
    manifest = json.loads(Path("out/vidalign.json").read_text())
    manifest["settings"]["refine"] = True  # so that every row changes, as with another release of the model
    Path("out/vidalign.json").write_text(json.dumps(manifest))
    shutil.rmtree("out/embeddings")
    vidalign.track_videos("videos", "out", vidalign.Settings(model="open", refine=True), ONE, redo=True)
    assert labels() == NAMED and find().tracks == 4 and labels() == NAMED


def test_its_embedder_must_be_given_again_since_it_does_not_say_where_that_is():
    with pytest.raises(vidalign.UsageError, match=r"found with another embedder .* --embedder"):
        find(embedder=None)


def test_a_setting_that_is_newer_than_the_result_has_its_default():
    manifest = json.loads(Path("out/vidalign.json").read_text())
    del manifest["settings"]["keyframes"], manifest["settings"]["smooth"]
    Path("out/vidalign.json").write_text(json.dumps(manifest))
    assert Result("out").manifest.tracked_with == vidalign.Settings() and track().skipped == 3
