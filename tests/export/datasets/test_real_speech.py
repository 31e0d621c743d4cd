"""Real talks, with the defaults, through the real loaders."""

import importlib.util
import os
import shutil
import subprocess
import sys
import wave

import cv2
import numpy as np
import pytest

import vidalign
from bench.datasets import COPIES, copy_of
from bench.dubbing import dub, pictures_of, sound_of
from tests.export.datasets.sets import ONE, parts, reasons, samples
from tests.footage import DATA, PROJECT, needs_data

pytestmark = [needs_data, pytest.mark.slow]
ANN, BEN, CEM = (
    DATA / f"video/speech/voxceleb/{name}.mp4"
    for name in ("id10001/recording_2/1", "id10003/recording_3/1", "id10002/recording_1/1")
)
LAG = 0.4
CHECK = """
assert loader.num_workers == 2
for sample in loader:
    count = len(sample["clip"])
    assert sample["clip"].shape == (count, 96, 96, 3) and sample["points"].shape == (count, 68, 2)
    assert sample["sound"].shape == (640 * count,) and sample["sound"].abs().max() > 0.01
    assert (sample["points"][:, 48:].mean(axis=(0, 1)) - 48).abs().max() < 2
    print(count)
"""


@pytest.fixture(scope="module")
def talks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talks")
    videos = folder / "videos"
    shutil.copytree(DATA / "video/speech/grid", videos / "grid")
    for number, (name, kind) in enumerate([("bbaf2n", "shrunk to 0.6"), ("lbax4n", "trimmed, brightened and framed")]):
        change, first_frame = COPIES[kind]
        blurred = lambda image, change=change: change(cv2.GaussianBlur(image, (0, 0), 0.7))  # noqa: E731
        copy_of(videos / f"grid/{name}.mpg", videos / f"a copy {number}.mp4", blurred, first_frame)
    ann, cem = (pictures_of(path, (640, 360))[:125] for path in (ANN, CEM))
    dub(videos / "late.mp4", ann, sound_of(ANN, -LAG, 5))
    dub(videos / "dubbed.mp4", ann, sound_of(BEN, 0, 5))
    dub(videos / "chorus.mp4", [np.hstack([picture, picture[:, ::-1]]) for picture in cem], sound_of(CEM, 0, 5))
    vidalign.track_videos(videos, folder / "out", root=videos, placement=ONE)
    vidalign.find_people(folder / "out", embedder=DATA / "models/face_reidentification_retail_0095.onnx", placement=ONE)
    vidalign.build_dataset(folder / "out", folder / "set", "auto-avsr", placement=ONE)
    return folder


def test_only_lone_speakers_are_kept_and_the_better_of_two_copies(talks):
    kept, left_out = parts(talks / "set"), reasons(talks / "set")
    assert {video for video in kept if not video.startswith("grid/")} == {"late.mp4"} and len(kept) >= 11
    assert {video for video, reason in left_out if reason == "duplicate"} == {"a copy 0.mp4", "a copy 1.mp4"}
    assert {("chorus.mp4", "another face speaks"), ("dubbed.mp4", "not speaking")} <= left_out
    assert set(kept.values()) == {"train", "validation", "test"}


def test_no_sample_has_fingers_on_the_lips(tmp_path):
    vidalign.track_videos(DATA / "video/clips/expressions_hand_occlusion.mp4", tmp_path / "out", placement=ONE)
    vidalign.build_dataset(tmp_path / "out", tmp_path / "set", "arcface", split="1/0/0", placement=ONE)
    spans = [(row["start_time"], row["start_time"] + row["duration"]) for row in samples(tmp_path / "set")]
    assert sum(end - start for start, end in spans) > 10
    assert not [span for span in spans if span[0] < 8.5 and span[1] > 4]  # model-labelled


def delay_of(sample, folder):
    """The second of Ann's recording at which the sample's sound begins."""
    with wave.open(str(folder / sample["part"] / sample["audio_path"])) as file:
        sound = np.frombuffer(file.readframes(8000), np.int16)[None].astype(np.float32)
    source = sound_of(ANN, 0, 5)[None].astype(np.float32)
    return cv2.matchTemplate(source, sound, cv2.TM_CCORR_NORMED).argmax() / 16_000


def test_late_sound_is_put_back_and_a_subtitle_keeps_its_words(talks, tmp_path):
    sample = next(row for row in samples(talks / "set") if row["video"] == "late.mp4")
    assert delay_of(sample, talks / "set") == pytest.approx(sample["start_time"], abs=0.1)
    (talks / "videos/late.srt").write_text("1\n00:00:02,000 --> 00:00:04,000\nwords")
    vidalign.build_dataset(talks / "out", tmp_path, "auto-avsr", subtitles=True, placement=ONE)
    (sample,) = samples(tmp_path)
    assert sample["text"] == "words" and delay_of(sample, tmp_path) == pytest.approx(2 - LAG, abs=0.05)


@pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("datasets", "webdataset", "torch"))), reason="needs the loaders' libraries"
)
@pytest.mark.parametrize("shards", [False, True])
def test_the_documented_loaders_give_every_sample_through_workers(talks, tmp_path, shards):
    shutil.copytree(talks / "set", tmp_path / "set")
    vidalign.build_dataset(talks / "out", tmp_path / "set", "auto-avsr", shards=shards, placement=ONE)
    page = PROJECT / ("docs/reference/datasets.md" if shards else "docs/guides/dataset.md")
    example = page.read_text().split("```python\n")[1].partition("```")[0]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    printed = subprocess.check_output([sys.executable, "-c", example + CHECK], cwd=tmp_path, env=environment, text=True)
    wanted = [row["frames"] for row in samples(tmp_path / "set") if row["part"] == "train"]
    assert sorted(map(int, printed.split())) == sorted(wanted)
