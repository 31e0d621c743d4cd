import gc
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import read_video, swaying, write_video
from vidalign.engine import driver
from vidalign.engine.units import Context, Unit
from vidalign.export import by_track, openface
from vidalign.export.crops import clips, cutting
from vidalign.store import schema

TEN_HOURS = 36_000


@pytest.fixture
def in_this_process(monkeypatch):
    """Jobs run here, so that a test can watch them."""

    def run_units(task, units: list[Unit], on_end, *_):
        for unit in units:
            run_units(task, on_end(unit, task(unit, Context())), on_end)

    monkeypatch.setattr(driver, "run_units", run_units)


def with_pause(folder, seconds):
    times = np.arange(40) / 25 + seconds * (np.arange(40) >= 20)
    vidalign.track_videos(write_video(folder / "a.mkv", swaying(40), times), folder / "out")
    return vidalign.Result(folder / "out")


def test_a_jump_of_ten_hours_ends_a_track_and_adds_nothing_to_clips_or_the_overlay(tmp_path):
    result = with_pause(tmp_path, TEN_HOURS)
    assert [track["frames"] for track in result.load().tracks] == [20, 20]
    vidalign.crop_tracks(result, tmp_path / "crops", "auto-avsr")
    assert pd.read_parquet(tmp_path / "crops/manifest/tracks").frames.tolist() == [20, 20]
    assert "leaves out pauses" in vidalign.render_videos(result, tmp_path / "overlays").notes[0].text
    assert [time for time, _ in read_video(tmp_path / "overlays/a.mp4")] == pytest.approx(np.arange(40) / 25, abs=0.01)


def test_a_held_frame_is_never_seen(tmp_path):
    vidalign.crop_tracks(with_pause(tmp_path, 1), tmp_path / "crops", "auto-avsr")
    manifest = pd.read_parquet(tmp_path / "crops/manifest/frames")
    assert len(manifest) == 65 and manifest.source_frame[manifest.seen].tolist() == list(range(40))


def test_a_long_pause_inside_a_stored_track_is_left_out_of_its_clip(tmp_path, in_this_process, monkeypatch):
    monkeypatch.setattr(clips, "LONGEST_PAUSE", 0.5)
    vidalign.crop_tracks(result := with_pause(tmp_path, 1), tmp_path / "crops", "auto-avsr")
    manifest = pd.read_parquet(tmp_path / "crops/manifest/frames")
    assert manifest.time.tolist() == pytest.approx(result.load().frames.time)
    assert len(read_video(tmp_path / "crops/a/track_000.mp4")) == 40


def test_exports_are_the_same_however_small_the_pieces_that_they_stream(phone, tmp_path, in_this_process, monkeypatch):
    def export(result, folder):
        for name in "csv", "openface", "npz", "avsr-pickle":
            vidalign.export_tracks(result, folder / name, name)
        matrices = []
        for preset in "auto-avsr", "av-hubert", "syncnet", "arcface":
            vidalign.crop_tracks(result, folder / preset, preset)
            matrices.append(np.stack(pd.read_parquet(folder / preset / "manifest/frames").matrix))
        texts = [(folder / name / "phone.csv").read_text() for name in ("csv", "openface")]
        pickled = pickle.loads((folder / "avsr-pickle/phone.pkl").read_bytes())
        return texts, np.vstack(matrices), np.load(folder / "npz/phone.npz")["points_0"], pickled[10:]

    whole = export(phone, tmp_path / "whole")
    result = vidalign.compact_result(phone.path, tmp_path / "pieces")
    (file,) = (result.path / "landmarks").iterdir()
    rows = result.table("landmarks")
    monkeypatch.setattr(schema, "ROW_GROUP_BYTES", 1)
    with schema.TableWriter(file, rows.schema) as writer:
        for start in range(0, len(rows), 7):
            writer.write(rows[start : start + 7])
    for module, name in (clips, "BLOCK_FRAMES"), (by_track, "CHUNK_ROWS"), (openface, "BLOCK_FRAMES"):
        monkeypatch.setattr(module, name, 5)
    streamed = export(result, tmp_path / "streamed")
    assert streamed[0] == whole[0]
    assert all(np.allclose(ours, theirs, atol=1e-4) for ours, theirs in zip(streamed[1:], whole[1:], strict=True))


def test_a_finished_clip_lets_go_of_its_encoder(tmp_path, in_this_process, monkeypatch):
    times = np.arange(80) / 25 + 100 * (np.arange(80) // 10)
    vidalign.track_videos(write_video(tmp_path / "a.mkv", swaying(80), times), tmp_path / "out")
    alive, real = [], cutting.ClipWriter

    def counting(*arguments):
        alive.append(sum(type(thing) is real for thing in gc.get_objects()))
        return real(*arguments)

    monkeypatch.setattr(cutting, "ClipWriter", counting)
    vidalign.crop_tracks(tmp_path / "out", tmp_path / "crops", "auto-avsr")
    assert len(list(Path(tmp_path, "crops").rglob("*.mp4"))) == 8 and max(alive) <= 1
