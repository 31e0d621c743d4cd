import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vidalign
from tests.footage import error, read_video, sway, swaying
from vidalign import Settings, UsageError, track_videos

TEN_A_SECOND = Settings(sequences=10)


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("set/take.1")
    for number, picture in enumerate(swaying(12), 1):
        Image.fromarray(picture).save(f"set/take.1/frame{number}.jpg", quality=92)
    shutil.copy("set/take.1/frame1.jpg", "set/take.1/cover.jpg")


def test_a_folder_of_numbered_pictures_is_one_video_in_natural_order():
    track_videos("set", "out", TEN_A_SECOND)
    video = vidalign.Result("out").load("set/take.1")
    assert video.frames.time == pytest.approx(np.arange(12) / 10) and video.info["fps"] == pytest.approx(10)
    assert error(video.landmarks.points, sway(np.arange(12))).max() < 4
    vidalign.render_videos("out", "overlays")
    assert len(read_video("overlays/set/take.1.mp4")) == 12
    vidalign.crop_tracks("out", "set/crops", "arcface", images=True)
    again = track_videos("set", "out", TEN_A_SECOND)
    assert again.inputs == again.skipped == 1
    os.remove("set/take.1/frame12.jpg")
    assert track_videos("set", "out", TEN_A_SECOND).frames == 11


def test_the_current_folder_can_be_the_sequence(monkeypatch):
    monkeypatch.chdir("set/take.1")
    track_videos(".", "../out", Settings(sequences=10, start=0.5, fps=5))
    assert vidalign.Result("../out").load("take.1").frames.frame.tolist() == [6, 8, 10]


def test_a_broken_picture_costs_only_its_frame():
    Path("set/take.1/frame3.jpg").write_text("")
    video = vidalign.track_file("set/take.1", TEN_A_SECOND)
    assert video.info["status"] == "damaged" and "frame3.jpg" in video.info["error"]
    assert video.frames.frame.tolist() == [0, 1, *range(3, 12)]


@pytest.mark.parametrize("other", ["mask1.jpg", "frame1.png"])
def test_two_series_in_one_folder_are_not_mixed(other):
    shutil.copy("set/take.1/frame1.jpg", f"set/take.1/{other}")
    assert "two series" in track_videos("set", "out", TEN_A_SECOND).problems[0].reason


def test_without_the_option_a_folder_of_pictures_is_told_both_ways():
    with pytest.raises(UsageError, match=r"--sequences FPS.*vidalign align"):
        track_videos("set", "out")
