import json
import os
import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import vidalign
from tests.footage import flip_bit, largest, rows, run
from vidalign import Result, track_videos
from vidalign.store.schema import ROW_TABLES, TABLES

HARMS = {
    "deleted": os.remove,
    "cut": lambda file: os.truncate(file, os.path.getsize(file) // 2),
}


def assert_as_a_clean_run(library):
    assert all(rows("out", table).equals(rows(library / "out", table)) for table in ROW_TABLES)
    assert rows("out", "videos")["status"].to_pylist() == ["ok"] * 3 and not Result("out").damage(verify=True)
    assert not list(Path("out/.work").glob("damaged/*"))


@pytest.mark.parametrize("table", TABLES)
def test_no_flipped_bit_changes_what_is_read(work, table):
    def read():
        result = Result("out")
        return [result.table(table), result.table(table, columns), repr([vars(video.landmarks) for video in result])]

    file, chance = largest(f"out/{table}"), random.Random(0)
    columns = pq.read_schema(file).names[1::2]
    whole, expected, noticed = file.read_bytes(), read(), 0
    for _ in range(60):
        flip_bit(file, chance.randrange(len(whole)), chance.randrange(8))
        try:
            assert read() == expected
        except vidalign.InputError:
            noticed += 1
        file.write_bytes(whole)
    assert noticed > 10


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("harm", HARMS)
def test_a_missing_or_cut_file_is_noticed_and_the_same_command_mends_it(work, library, table, harm):
    HARMS[harm](largest(f"out/{table}"))
    with pytest.raises(vidalign.InputError, match="run `vidalign track` again"):
        Result("out").table(table)
    shutil.rmtree("out/.work")  # No word from a reader is needed.
    assert not track_videos("videos", "out").problems
    assert_as_a_clean_run(library)


@pytest.mark.parametrize("table", ["landmarks", "videos"])
def test_a_deleted_table_is_mended(work, library, table):
    shutil.rmtree(f"out/{table}")
    assert Result("out").damage() and not track_videos("videos", "out").problems
    assert_as_a_clean_run(library)


def test_info_names_the_videos_that_are_hit_and_track_then_mends_them(work, library):
    file = largest("out/landmarks")
    flip_bit(file, file.stat().st_size // 3)
    assert run("info", "out").returncode == 0
    verified = run("info", "out", "--verify")
    assert verified.returncode == 3 and "  one.mp4\n  sub/two.mkv\n" in verified.stdout
    assert run("info", "out").returncode == 3
    assert track_videos("videos/one.mp4", "out").frames == 50
    assert_as_a_clean_run(library)


@pytest.mark.slow
def test_what_an_export_found_is_mended_and_costs_it_only_those_videos(work, library):
    track_videos("videos/one.mp4", "out", redo=True)
    stem = Result("out").catalog.videos["one.mp4"].stem
    flip_bit(f"out/landmarks/{stem}.parquet", 2000)
    assert [problem.video for problem in vidalign.export_tracks("out", "csv", "csv").problems] == ["one.mp4"]
    assert sorted(path.name for path in Path("csv").rglob("*.csv")) == ["none.csv", "two.csv"]
    assert track_videos("videos", "out").frames == 30
    assert_as_a_clean_run(library)


def test_damage_is_never_copied_into_a_file_with_new_checksums(work, library):
    flip_bit(largest("out/landmarks"), 2000)
    with pytest.raises(vidalign.InputError, match="damaged"):
        vidalign.compact_result("out", "small")
    shutil.rmtree("out/.work")
    summary = track_videos("videos/one.mp4", "out", redo=True)
    assert [problem.video for problem in summary.problems] == ["sub/two.mkv"] and not Path("small").exists()
    track_videos("videos", "out")
    assert_as_a_clean_run(library)


def test_rows_whose_source_is_gone_are_set_aside_and_not_deleted(work):
    os.remove(largest("out/videos"))
    os.remove("videos/one.mp4")
    assert [problem.video for problem in track_videos("videos", "out").problems] == ["one.mp4"]
    (kept,) = Path("out/.work/damaged").glob("*/landmarks.parquet")
    assert pq.read_table(kept)["video"].to_pylist().count("one.mp4") == 30


@pytest.mark.parametrize("tables", [["landmarks"], TABLES])
def test_rows_that_stand_twice_are_noticed_and_taken_out(work, library, tables):
    for table in tables:
        shutil.copy(largest(f"out/{table}"), f"out/{table}/part-{'0' * 20}.parquet")
    assert "no commit accounts for" in Result("out").damage()[0].cause
    assert track_videos("videos", "out").skipped == 3
    assert_as_a_clean_run(library)


def test_someone_elses_file_in_a_table_is_named_and_left_alone(work):
    shutil.copy(largest("out/landmarks"), "out/landmarks/mine.parquet")
    track_videos("videos", "out")
    assert [damage.file.name for damage in Result("out").damage()] == ["mine.parquet"]


@pytest.mark.parametrize("text", ["", "null", "[1]", "[[1, 2]]", '{"a": 1}', "\0\0\0"])
def test_a_damaged_journal_makes_the_next_job_check_everything(work, library, text):
    Path("out/.work/journal.json").write_text(text)
    assert Result("out").videos == ["one.mp4", "sub/none.mp4", "sub/two.mkv"]
    assert track_videos("videos", "out").skipped == 3
    assert_as_a_clean_run(library)


@pytest.mark.parametrize("value", [None, "", [], {}, -1, "text"])
def test_no_damaged_field_of_the_manifest_gives_a_traceback(work, value):
    manifest = Path("out/vidalign.json")
    whole = json.loads(manifest.read_text())
    damaged = [whole | {name: value} for name in whole]
    damaged += [whole | {"settings": whole["settings"] | {name: value}} for name in whole["settings"]]
    for fields in [value, *damaged]:
        manifest.write_text(json.dumps(fields))
        try:
            assert len(Result("out").load("one.mp4").landmarks) == 30 and Result("out").catalog.find_root(None)
        except vidalign.UsageError as error:
            assert "vidalign.json: damaged" in str(error)
