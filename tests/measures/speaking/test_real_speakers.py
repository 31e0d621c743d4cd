"""On people whom the speaking model never saw."""

import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from bench.dubbing import dub, pictures_of, sound_of
from pipelines.lip_reading_dataset import build
from pipelines.models.speaking.sounds import music
from tests.export.test_report import data_of
from tests.footage import DATA, needs_data, read_video
from vidalign import Filters, crop_tracks

pytestmark = needs_data
LEFT, RIGHT = (
    DATA / f"video/speech/voxceleb/{name}.mp4" for name in ("id10001/recording_2/1", "id10003/recording_3/1")
)
SECONDS, TURN, LAG = 11, 5.5, 0.3


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Two people who talk throughout. In `turns`, the left one is heard, and then the right one."""
    folder = tmp_path_factory.mktemp("talk")
    left, right = (pictures_of(path, (384, 216))[: 25 * SECONDS] for path in (LEFT, RIGHT))
    both = [np.hstack(pair) for pair in zip(left, right, strict=True)]
    turns = np.append(sound_of(LEFT, 0, TURN), sound_of(RIGHT, TURN, SECONDS - TURN))
    dub(folder / "videos/turns.mp4", both, turns)
    dub(folder / "videos/left.mp4", left, sound_of(LEFT, 0, SECONDS), rate=8000, layout="mono")
    dub(folder / "videos/late.mp4", left, sound_of(LEFT, -LAG, SECONDS), rate=48_000, layout="5.1")
    dub(folder / "videos/music.mp4", left[:125], 2000 * music(80_000, np.random.default_rng(0)))
    dub(folder / "videos/silent.mp4", left[:125], np.zeros(80_000))
    vidalign.track_videos(folder / "videos", folder / "tracks", root=folder / "videos")
    return vidalign.Result(folder / "tracks")


def left_and_right(video):
    """There is an audience too."""
    largest = sorted(video.tracks, key=lambda track: track["median_face_size"])[-2:]
    return sorted((track["track"] for track in largest), key=lambda track: video.track(track).box[0, 0])


def stretches_of(folder, video):
    manifest = pd.read_parquet(Path(folder, "manifest/tracks"))
    return manifest[manifest.video == video].sort_values("start_time")


def test_the_one_who_is_heard_speaks(talk):
    video = talk.load("turns.mp4")
    left, right = (video.track(track) for track in left_and_right(video))
    for heard, unheard, start, end in (left, right, 0, TURN - 1), (right, left, TURN + 1, SECONDS):
        shares = [np.mean(face.speaking[(face.time > start) & (face.time < end)] > 0.5) for face in (heard, unheard)]
        assert shares[0] >= 0.65 and shares[1] <= 0.2
    assert video.tracks[0]["speaking_share"] == pytest.approx(np.mean(video.track(0).speaking > 0.5))


@pytest.mark.parametrize("name", ["music.mp4", "silent.mp4"])
def test_nobody_speaks_without_a_voice(talk, name):
    (track,) = talk.load(name).tracks
    assert track["speaking_share"] == 0 and track["sync_offset"] is None


def test_a_late_sound_is_measured_and_sync_shifts_it_back(talk, tmp_path):
    on_time, late = (talk.load(name).tracks[0]["sync_offset"] for name in ("left.mp4", "late.mp4"))
    assert late - on_time == pytest.approx(LAG, abs=0.04)
    crop_tracks(talk, tmp_path, "auto-avsr", sync=True)
    assert stretches_of(tmp_path, "late.mp4").sync_offset.tolist() == [late]
    with wave.open(str(tmp_path / "late/track_000.wav")) as file:
        cut = np.frombuffer(file.readframes(64_000), np.int16).astype(float)
    assert np.corrcoef(cut, sound_of(talk.path.parent / "videos/late.mp4", late, 4))[0, 1] > 0.99


def test_each_speaker_is_cut_in_their_turn_and_lost_seconds_add_up(talk, tmp_path):
    summary = crop_tracks(talk, tmp_path, "auto-avsr", track="main", filters=Filters(speaking=True, min_duration=1))
    kept, (left, right) = stretches_of(tmp_path, "turns.mp4").query("kept"), left_and_right(talk.load("turns.mp4"))
    assert kept.track.drop_duplicates().tolist() == [left, right] and kept.duration.sum() > 0.65 * SECONDS
    assert (kept.start_time + kept.duration)[kept.track == left].max() < TURN + 1
    assert kept.start_time[kept.track == right].min() > TURN - 1
    assert set(stretches_of(tmp_path, "music.mp4").reason) == {"not speaking"}
    of_faces = sum(track["end_time"] - track["start_time"] + 0.04 for track in talk.table("tracks").to_pylist())
    assert summary.clips.seconds + sum(summary.clips.lost_seconds.values()) == pytest.approx(of_faces)


def test_a_listed_segment_gets_the_face_that_speaks_in_it(talk, tmp_path):
    (tmp_path / "lines.csv").write_text("video,start,end\nturns.mp4,7,10.5\nturns.mp4,0.5,4\n")
    crop_tracks(talk, tmp_path / "crops", "auto-avsr", track="main", segments=tmp_path / "lines.csv")
    kept = stretches_of(tmp_path / "crops", "turns.mp4").query("kept")
    assert kept.segment.tolist() == [1, 0] and kept.track.tolist() == left_and_right(talk.load("turns.mp4"))


def test_the_recipe_keeps_only_mouths_with_their_own_speech(talk):
    work = talk.path.parent
    build(work / "videos", work)
    kept, left_out = (pd.read_parquet(work / f"set/{name}.parquet") for name in ("train/metadata", "left_out"))
    copies = left_out.video[left_out.reason == "duplicate"]  # The left one's footage is in all three.
    assert {*kept.video, *copies} == {"turns.mp4", "left.mp4", "late.mp4"}


@pytest.mark.slow
def test_overlays_and_the_report_show_who_speaks(talk, tmp_path):
    vidalign.render_videos(talk, tmp_path)
    vidalign.write_report(talk, tmp_path / "report.html")
    curves = {video["video"]: video["tracks"][0]["speaking"] for video in data_of(tmp_path / "report.html")["videos"]}
    for name, speaks in ("left", True), ("silent", False):
        faces = talk.load(f"{name}.mp4").landmarks
        row = int(np.argmax(faces.speaking[:125]))
        x, y = faces.points[row, 48:60].round().astype(int).T
        lips = read_video(tmp_path / f"{name}.mp4")[faces.frame[row]][1][y, x].mean(axis=0)
        assert (lips[2] > 0.85 * lips[1] and lips[1] > 150) == speaks
        assert (max(filter(None, curves[f"{name}.mp4"]), default=0) > 50) == speaks
