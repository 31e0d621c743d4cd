import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from bench.dubbing import dub
from tests.footage import read_video, run, scene, write_video
from vidalign import Filters, crop_tracks

LEFT, RIGHT = 80 + 120j, 240 + 120j
PAUSES = 2.6, 5.2


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Eight seconds of one face, with a hum that has two pauses. A larger face is there from 3 s to 5 s."""
    folder = tmp_path_factory.mktemp("visit")
    alone = scene(LEFT, scale=0.7)
    joined = np.hstack([alone[:, :160], scene(RIGHT)[:, 160:]])
    seconds = np.arange(8 * 16_000) / 16_000
    hum = 3000 * np.sin(2000 * seconds) * (np.abs(seconds[:, None] - PAUSES).min(axis=1) > 0.15)
    dub(folder / "visit.mp4", [alone] * 75 + [joined] * 50 + [alone] * 75, hum)
    vidalign.track_videos(folder / "visit.mp4", folder / "out")
    return vidalign.Result(folder / "out")


def cropped(result, folder, preset="auto-avsr", **options):
    summary = crop_tracks(result, folder, preset, **options)
    assert not summary.problems
    return summary, pd.read_parquet(Path(folder, "manifest/tracks"))


def spans(manifest):
    kept = manifest[manifest.kept]
    return np.column_stack([kept.track, kept.start_time, kept.start_time + kept.duration])


def test_without_a_filter_tracks_are_cut_whole(visit, tmp_path):
    summary, manifest = cropped(visit, tmp_path)
    assert manifest.path.tolist() == ["visit/track_000.mp4", "visit/track_001.mp4"]
    assert summary.clips == vidalign.ClipTally(2, pytest.approx(10), 0, {}) and manifest.has_sound.all()


@pytest.mark.parametrize("preset", ["auto-avsr", "arcface"])
def test_a_filter_keeps_the_stretches_that_pass(visit, tmp_path, preset):
    summary, manifest = cropped(visit, tmp_path, preset, filters=Filters(max_faces_in_view=1))
    assert spans(manifest) == pytest.approx(np.array([[0, 0, 3], [0, 5, 8]]))
    assert summary.clips.lost_seconds == {"faces_in_view": pytest.approx(4)}
    assert len(read_video(tmp_path / "visit/track_000_02.mp4")) == 75
    frames = pd.read_parquet(tmp_path / "manifest/frames")
    assert frames.source_frame[frames.stretch == 2].tolist() == list(range(125, 200))


def test_a_short_dip_is_bridged_and_a_long_absence_is_not(tmp_path):
    face, hidden = scene(160 + 120j), scene(160 + 120j)
    hidden[50:200, 100:220] = 128
    write_video(tmp_path / "a.mp4", [face] * 30 + [hidden] * 5 + [face] * 30 + [hidden] * 20 + [face] * 20)
    vidalign.track_videos(tmp_path / "a.mp4", tmp_path / "out")
    summary, manifest = cropped(tmp_path / "out", tmp_path / "crops", filters=Filters(1, min_confidence=0.6))
    assert spans(manifest) == pytest.approx(np.array([[0, 0, 2.6]]), abs=0.05)
    assert summary.clips.lost_seconds["duration"] == pytest.approx(0.8, abs=0.1)
    assert summary.clips.without_sound == 1 and manifest.has_sound[manifest.kept].tolist() == [False]


def test_a_long_stretch_is_cut_at_pauses_and_nothing_is_lost(visit, tmp_path):
    summary, manifest = cropped(visit, tmp_path, track=0, filters=Filters(min_duration=1, max_duration=3.5))
    assert manifest.start_time[manifest.kept].tolist() == pytest.approx([0, *PAUSES], abs=0.15)
    assert manifest.frames.sum() == 200 and summary.clips.lost_seconds == {"not chosen by --track": pytest.approx(2)}


def test_main_is_chosen_among_the_tracks_that_pass(visit, tmp_path):
    small, large = (track["median_face_size"] for track in visit.load().tracks)
    _, manifest = cropped(visit, tmp_path, track="main", filters=Filters(min_face_size=(small + large) / 2))
    assert visit.load().main_tracks() == [0] and spans(manifest) == pytest.approx(np.array([[1, 3, 5]]))


def test_listed_segments_are_cut_with_their_sound(visit, tmp_path):
    lines = ["video,start,end,track", "visit.mp4,2,3,", "visit.mp4,3.2,4.8,1", "visit.mp4,2,4,1"]
    (tmp_path / "list.csv").write_text("\n".join(lines))
    _, manifest = cropped(visit, tmp_path / "crops", segments=tmp_path / "list.csv")
    assert spans(manifest) == pytest.approx(np.array([[0, 2, 3], [1, 3.2, 4.8]]))
    assert dict(zip(manifest.segment, manifest.reason.fillna(""), strict=True)) == {
        0: "",
        1: "",
        2: "the track covers only 1 s of the segment's 2",
    }
    with wave.open(str(tmp_path / "crops" / manifest.audio_path[0])) as sound:
        loudness = np.abs(np.frombuffer(sound.readframes(10**6), np.int16)).reshape(10, 1600).max(axis=1)
    assert np.flatnonzero(loudness < 500).tolist() == [5, 6]
    assert crop_tracks(visit, tmp_path / "crops", "auto-avsr", segments=tmp_path / "list.csv").skipped == 1
    (tmp_path / "list.csv").write_text("\n".join(lines[:2]))
    assert crop_tracks(visit, tmp_path / "crops", "auto-avsr", segments=tmp_path / "list.csv").clips.count == 1
    assert len(list((tmp_path / "crops").rglob("*.mp4"))) == 1


def test_the_summary_says_what_was_kept_and_what_each_reason_cost(work):
    said = run("crop", "out", "--preset", "auto-avsr", "-o", "crops", "--max-faces-in-view", "1").stderr
    assert "Kept 1.2 s. 1 clip without sound." in said and "1.6 s  faces_in_view" in said
    assert "2.8 s  no sound" in run("crop", "out", "--preset", "auto-avsr", "-o", "crops", "--speaking").stderr
