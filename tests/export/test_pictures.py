import os
import shutil
import wave
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import read_video, scene, swaying, write_video
from vidalign import Filters, crop_tracks, render_videos
from vidalign.export.crops.presets import LIP_READING_FACE


def flash_and_click(path):
    frames = read_video(path)
    with av.open(str(path)) as container:
        rate = container.streams.audio[0].codec_context.sample_rate
        peaks = [
            (np.abs(s := f.to_ndarray()[0]).max(), f.time + np.abs(s).argmax() / rate)
            for f in container.decode(audio=0)
        ]
    return max(frames, key=lambda frame: frame[1].mean())[0], max(peaks)[1]


def test_an_overlay_is_upright_and_in_time_with_its_source(phone, tmp_path):
    render_videos(phone, tmp_path)
    video, frames = phone.load(), read_video(tmp_path / "phone.mp4")
    assert [time for time, _ in frames] == pytest.approx(video.frames.time, abs=1e-4)
    assert flash_and_click(tmp_path / "phone.mp4") == pytest.approx([video.frames.time[40]] * 2, abs=0.01)
    x, y = video.landmarks.points[10, 8].round().astype(int)
    chin = frames[20][1][y - 1 : y + 2, x].astype(int)
    assert frames[20][1].shape == (240, 320, 3) and (chin[:, 1] - chin[:, 0]).max() > 10


def test_an_overlay_never_replaces_its_source(work):
    before = Path("videos/one.mp4").read_bytes()
    assert render_videos("out", "videos").count("failed") == 2
    assert Path("videos/one.mp4").read_bytes() == before


@pytest.mark.parametrize(("preset", "side"), [("auto-avsr", 96), ("av-hubert", 96), ("syncnet", 224)])
def test_a_clip_has_its_size_its_rate_and_sound_on_the_same_clock(phone, tmp_path, preset, side):
    crop_tracks(phone, tmp_path, preset)
    frames = read_video(tmp_path / "phone/track_000.mp4")
    assert frames[0][1].shape == (side, side, 3) and np.diff([time for time, _ in frames]) == pytest.approx(0.04)
    flash, click = flash_and_click(tmp_path / "phone/track_000.mp4")
    assert abs(flash - click) <= 0.04
    with wave.open(str(tmp_path / "phone/track_000.wav")) as sound:
        assert (sound.getframerate(), sound.getnchannels(), sound.getnframes()) == (16000, 1, 640 * len(frames))
        assert np.frombuffer(sound.readframes(10**6), np.int16).argmax() / 16000 == pytest.approx(click, abs=0.005)
    manifest, faces = pd.read_parquet(tmp_path / "manifest/frames"), phone.load().landmarks
    points = (
        faces.points[manifest.source_frame[5] - 10] @ (matrix := manifest.matrix[5].reshape(2, 3))[:, :2].T
        + matrix[:, 2]
    )
    assert len(manifest) == len(frames)
    if side == 96:
        assert points[48:].mean(axis=0) == pytest.approx([48, 48], abs=1.5)
        eyes, mouth = points[[36, 45]], points[[48, 54]]
        assert np.ptp(eyes[:, 0]) + (mouth - eyes)[:, 1].mean() == pytest.approx(74 + 63, abs=14)
    else:
        # The detector's box, from the hairline to the chin, takes the top 160 rows.
        assert (points[:, 1].min(), points[:, 1].max()) == pytest.approx((41, 160), abs=5)


@pytest.mark.parametrize("scale", [1, 3])
def test_the_saved_matrix_takes_a_source_point_to_where_the_crop_shows_it(tmp_path, scale):
    picture = scene((160 + 120j) * scale, scale=scale, size=(320 * scale, 240 * scale))
    picture[126 * scale : 148 * scale, 124 * scale : 148 * scale] = 255
    picture[134 * scale : 140 * scale, 132 * scale : 140 * scale] = 0
    squeezed = np.rot90(cv2.resize(picture, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA), 2)
    write_video(tmp_path / "a.mp4", [squeezed] * 3, rotation=180, aspect=Fraction(2), crf="5")
    vidalign.track_videos(tmp_path / "a.mp4", tmp_path / "out")
    crop_tracks(tmp_path / "out", tmp_path / "crops", "arcface", images=True, size=128, margin=0.2)
    crop = cv2.imread(str(tmp_path / "crops/a/track_000/000001.png"), cv2.IMREAD_GRAYSCALE).astype(float)
    x, y = pd.read_parquet(tmp_path / "crops/manifest/frames").matrix[1].reshape(2, 3) @ [
        68 * scale - 0.5,
        137 * scale - 0.5,
        1,
    ]
    rows, columns = np.indices(crop.shape)
    spot = np.maximum(0, 240 - crop) * (np.hypot(columns - x, rows - y) < 7)
    assert np.hypot((spot * columns).sum() / spot.sum() - x, (spot * rows).sum() / spot.sum() - y) < 0.5


def test_filters_say_why_a_track_was_left_out_and_old_clips_go(work):
    assert crop_tracks("out", "crops", "arcface").tracks == 3
    assert crop_tracks("out", "crops", "arcface", filters=Filters(min_duration=1.2, max_faces_in_view=1)).tracks == 1
    manifest = pd.read_parquet("crops/manifest/tracks")
    assert manifest[manifest.kept].path.tolist() == [
        str(path.relative_to("crops")) for path in Path("crops").rglob("*.mp4")
    ]
    assert set(manifest.reason.dropna()) == {"faces_in_view 2 is over 1; duration 0.8 is under 1.2"}


def test_a_source_that_changed_or_moved_is_named_and_not_cropped(work):
    write_video(work / "videos/one.mp4", swaying(31))
    os.remove("videos/sub/two.mkv")
    vidalign.track_videos("videos/sub", "out", root="videos")
    reasons = {problem.video: problem.reason for problem in crop_tracks("out", "crops", "syncnet").problems}
    assert "changed since" in reasons["one.mp4"] and "--root" in reasons["sub/two.mkv"]
    assert not list(Path("crops").rglob("*.mp4"))


def test_root_finds_sources_that_moved(work):
    shutil.move("videos", "moved")
    assert not crop_tracks("out", "crops", "syncnet", root="moved").problems


def test_a_users_mean_face_sets_the_scale(work):
    face = vidalign.Result("out").load("one.mp4").landmarks.points[0]
    np.save("mean.npy", face * 2)
    crop_tracks("out", "crops", "auto-avsr", mean_face="mean.npy")
    assert pd.read_parquet("crops/manifest/frames").matrix[0][0] == pytest.approx(2, abs=0.05)
    np.save("mean.npy", face[:5])
    with pytest.raises(vidalign.UsageError, match="68 x 2"):
        crop_tracks("out", "crops", "auto-avsr", mean_face="mean.npy")


def test_our_mean_face_lies_where_the_lip_reading_projects_does():
    face = LIP_READING_FACE[[36, 45, 48, 54]]
    assert face == pytest.approx([92.5 + 94j, 166.5 + 94j, 107 + 157j, 152 + 157j], abs=0.01)
