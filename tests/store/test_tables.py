import json
import os
import shutil

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import vidalign
from tests.footage import PROJECT, rows, scene, write_video
from vidalign.sources.names import escape, relative_path, unescape
from vidalign.store.schema import TABLES

COUNTS = {"landmarks": 70, "frames": 60, "tracks": 3, "videos": 3}


@pytest.mark.parametrize("table", TABLES)
def test_each_table_reads_as_it_is_in_pandas_polars_and_duckdb(work, table):
    in_duckdb = duckdb.sql(f"FROM 'out/{table}/*.parquet'").fetchall()
    assert (
        len(pd.read_parquet(f"out/{table}")) == len(pl.read_parquet(f"out/{table}")) == len(in_duckdb) == COUNTS[table]
    )


def test_a_result_without_faces_still_has_readable_tables(tmp_path):
    vidalign.track_videos(write_video(tmp_path / "a.mp4", [scene()] * 3), tmp_path / "out")
    assert pl.read_parquet(tmp_path / "out/landmarks").shape == (0, 40)
    assert vidalign.Result(tmp_path / "out").load().landmarks.points.shape == (0, 68, 2)


def test_the_manual_names_every_column(library):
    manual = (PROJECT / "docs/reference/tables.md").read_text()
    assert [
        name for table in TABLES for name in rows(library / "out", table).column_names if f"`{name}`" not in manual
    ] == []


def test_the_tables_agree_with_each_other(library):
    video = vidalign.Result(library / "out").load("sub/two.mkv")
    faces, first = video.landmarks, video.track(0)
    assert video.frames.faces.tolist() == [2] * 20 and video.frames.duration.sum() == pytest.approx(0.8)
    assert (video.info["frames"], video.info["fps"], video.info["tracks"], video.info["error"]) == (
        20,
        pytest.approx(25),
        2,
        None,
    )
    assert np.array_equal(faces.box, np.hstack([faces.points.min(axis=1), np.ptp(faces.points, axis=1)]))
    assert video.tracks[0]["mean_confidence"] == pytest.approx(first.confidence.mean())
    assert video.tracks[0]["median_face_size"] == pytest.approx(
        np.median(np.sqrt(first.box[:, 2] * first.box[:, 3])), abs=0.5
    )
    assert video.tracks[0]["max_abs_yaw"] == np.abs(first.yaw).max()


def test_every_file_says_how_it_was_made(library):
    for file in (library / "out").glob("*/*.parquet"):
        made = json.loads(pq.read_schema(file).metadata[b"vidalign"])
        assert made["format_version"] == 3 and made["settings"]["model"].startswith("default-")


def test_coordinates_are_stored_split_into_byte_planes(library):
    file = max((library / "out/landmarks").iterdir(), key=os.path.getsize)
    assert "BYTE_STREAM_SPLIT" in pq.read_metadata(file).row_group(0).column(4).encodings


def test_our_reader_leaves_out_rows_that_were_never_committed(work):
    shutil.copy(max((work / "out/landmarks").iterdir(), key=os.path.getsize), f"out/landmarks/part-{'0' * 20}.parquet")
    assert len(vidalign.Result("out").table("landmarks")) == 70


def test_compacting_keeps_every_row_and_can_be_resumed(work):
    vidalign.compact_result("out", "deep/small")
    for table in TABLES:
        assert len(os.listdir(f"deep/small/{table}")) == 1 and rows("deep/small", table).equals(rows("out", table))
    assert vidalign.track_videos("videos", "deep/small").skipped == 3
    with pytest.raises(vidalign.UsageError, match="not empty"):
        vidalign.compact_result("out", "videos")


def test_a_result_of_a_later_format_is_refused(work):
    manifest = work / "out/vidalign.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 4}))
    with pytest.raises(vidalign.UsageError, match="newer vidalign"):
        vidalign.Result("out")


@pytest.mark.parametrize("name", [b"caf\xe9.mp4", b"a\\xe9.mp4", b"a\\\xe9\\x5c.mp4", "füße 100%.mp4".encode()])
def test_any_file_name_survives_as_a_key(name):
    key = escape(os.fsdecode(name))
    assert os.fsencode(unescape(key.encode().decode())) == name


@pytest.mark.parametrize("key", ["../a.mp4", "/a.mp4", "a/\\x2e\\x2e/\\x2e\\x2e/b.mp4", ""])
def test_a_key_cannot_lead_out_of_its_folder(key):
    with pytest.raises(ValueError, match="below the root"):
        relative_path(key)
