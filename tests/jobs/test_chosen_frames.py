import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import error, read_video, rows, sway, swaying, write_video
from vidalign import Settings, UsageError, track_videos

RANGE = Settings(start=4, end=6)


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Eight seconds, with a click at the fifth."""
    return write_video(tmp_path_factory.mktemp("film") / "a.mp4", swaying(200), np.arange(200) / 25, click=5)


def tracked(film, out, settings):
    track_videos(film, out, settings)
    return vidalign.Result(out)


@pytest.mark.parametrize(
    ("settings", "frames", "duration"),
    [
        (RANGE, range(100, 150), 2),
        (Settings(fps=5), range(0, 200, 5), 8),
        (Settings(start=2, end=7, fps=2.5), range(50, 175, 10), 5),
        (Settings(keyframes=True), range(0, 200, 25), 8),
    ],
)
def test_chosen_frames_keep_their_numbers_times_and_one_id(film, settings, frames, duration):
    video = vidalign.track_file(film, settings)
    assert video.frames.frame.tolist() == video.landmarks.frame.tolist() == list(frames)
    assert video.frames.time == pytest.approx(np.array(frames) / 25) and len(video.tracks) == 1
    assert (video.info["frames"], video.info["duration"]) == (len(frames), pytest.approx(duration, abs=0.05))
    assert error(video.landmarks.points, sway(video.landmarks.frame)).max() < 5


@pytest.mark.parametrize(("name", "options"), [("a.avi", {}), ("a.mp4", {"intra-refresh": "1"}), ("a.h264", {})])
def test_a_file_that_cannot_be_sought_gives_the_same_range(tmp_path, name, options):
    path = write_video(tmp_path / name, swaying(160), **options)
    assert [frame.frame for frame in vidalign.iter_frames(path, RANGE)] == list(range(100, 150))
    summary = track_videos(path, tmp_path / "out", RANGE)
    assert rows(tmp_path / "out")["frame"].to_pylist() == list(range(100, 150)) and not summary.problems
    assert name == "a.mp4" or "read from its start" in summary.notes[0].text


def test_every_export_of_a_range_has_the_sources_numbers_and_sound(film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = tracked(film, "out", RANGE)
    for name in "openface", "csv", "npz", "pts":
        vidalign.export_tracks(result, name, name)
    assert pd.read_csv("openface/a.csv").frame.tolist() == list(range(101, 151))
    assert pd.read_csv("csv/a.csv").frame.tolist() == np.load("npz/a.npz")["frame_0"].tolist() == list(range(100, 150))
    assert min(Path("pts/a/annot").iterdir()).name == "000101.pts"
    vidalign.render_videos(result, "overlays")
    assert [time for time, _ in read_video("overlays/a.mp4")] == pytest.approx(np.arange(50) / 25)
    vidalign.crop_tracks(result, "crops", "auto-avsr", filters=vidalign.Filters(min_duration=1.9, max_missing=0))
    assert pd.read_parquet("crops/manifest/frames").source_frame.tolist() == list(range(100, 150))
    with wave.open("crops/a/track_000.wav") as sound:
        assert np.frombuffer(sound.readframes(10**6), np.int16).argmax() / 16000 == pytest.approx(1, abs=0.005)
    assert not vidalign.write_report(result, "report.html").problems
    with pytest.raises(UsageError, match="an entry for every frame"):
        vidalign.export_tracks(result, "pickles", "avsr-pickle")


def test_a_sample_is_drawn_and_cropped_but_makes_no_lip_reading_clip(film, tmp_path):
    result = tracked(film, tmp_path / "out", Settings(fps=1))
    vidalign.render_videos(result, tmp_path / "overlays")
    assert [time for time, _ in read_video(tmp_path / "overlays/a.mp4")] == pytest.approx(range(8))
    vidalign.crop_tracks(result, tmp_path / "crops", "arcface", images=True)
    assert pd.read_parquet(tmp_path / "crops/manifest/frames").source_frame.tolist() == list(range(0, 200, 25))
    with pytest.raises(UsageError, match="too few frames for clips of 25"):
        vidalign.crop_tracks(result, tmp_path / "lips", "auto-avsr")


def test_a_range_past_the_end_is_an_empty_video_that_every_export_takes(film, tmp_path):
    summary = track_videos(film, tmp_path / "out", Settings(start=60))
    result = vidalign.Result(tmp_path / "out")
    video = result.load()
    assert summary.notes == [("a.mp4", "it has no frame in the chosen range")] and not summary.problems
    assert (video.info["frames"], video.info["width"], len(video.frames), len(video.landmarks)) == (0, 320, 0, 0)
    exports = [
        vidalign.export_tracks(result, tmp_path / "csv", "openface"),
        vidalign.render_videos(result, tmp_path / "overlays"),
        vidalign.crop_tracks(result, tmp_path / "crops", "syncnet"),
        vidalign.write_report(result, tmp_path / "report.html"),
    ]
    assert [summary.problems for summary in exports] == [[]] * 4 and not result.damage(verify=True)
    assert list(vidalign.iter_frames(film, Settings(start=60))) == []
