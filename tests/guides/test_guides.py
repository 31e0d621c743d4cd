"""Every guide, from its first command to its last. Each function below makes what its reader begins with."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import vidalign
from tests.footage import DATA, PROJECT, needs_data, write_video
from tests.guides.following import GUIDES, is_as_promised, steps_of, take
from tests.isolation import can_isolate
from tests.training.corrections import correct_in_cvat, followed, portrait
from vidalign.geometry.arrays import to_points

VOXCELEB = DATA / "video/speech/voxceleb"
pytestmark = pytest.mark.slow


def sample_clip():
    shutil.copy(PROJECT / "examples/astronaut.mp4", "videos")


def several_clips():
    for name in "abcd":
        shutil.copy(PROJECT / "examples/astronaut.mp4", f"videos/{name}.mp4")


def interviews():
    for number, clip in enumerate(["id10001/recording_2/1.mp4", "id10003/recording_3/1.mp4"], 1):
        shutil.copy(VOXCELEB / clip, f"videos/{number}.mp4")
    shutil.copy(DATA / "video/hard/two_talk_at_once.mp4", "videos/3.mp4")


def talks():
    for clip in sorted((DATA / "video/speech/grid").iterdir()):
        Path(shutil.copy(clip, "videos")).with_suffix(".srt").write_text("1\n00:00:00,600 --> 00:00:02,200\nwords\n")


def videos_and_labelled_photos():
    for video in range(3):
        write_video(Path(f"videos/{video}.mp4"), [portrait(8 * video + number // 20) for number in range(160)])
    files = sorted((DATA / "faces/300w/train/lfpw").iterdir())
    for folder, some in ("faces", files[:400]), ("held_out", files[400:440]):
        Path(folder).mkdir()
        for file in some:
            shutil.copy(file, folder)


BEGINNINGS = {
    "track": sample_clip,
    "review": sample_clip,
    "cluster": several_clips,
    "behaviour": interviews,
    "dataset": talks,
    "train": videos_and_labelled_photos,
}


def follow(guide):
    """Gives each step with what it printed."""
    Path("videos").mkdir()
    BEGINNINGS[guide]()
    for step in steps_of(guide):
        if "corrected.zip" in step.code:
            correct_in_cvat(Path("frames"))
        yield step, take(step)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_prints_what_it_says(guide):
    steps = list(follow(guide))
    assert len(steps) >= 4
    for step, printed in steps:
        assert is_as_promised(printed, step.promised), f"{step.code}\nprints\n{printed}\nand not\n{step.promised}"


def test_every_guide_is_followed():
    assert {page.stem for page in GUIDES.iterdir()} == set(BEGINNINGS)
    assert not is_as_promised("1 video: 0 ok, 1 failed.", "1 video: 1 ok.")


@pytest.mark.parametrize("guide", ["track", "review", pytest.param("behaviour", marks=needs_data)])
def test_a_guide_prints_what_it_says(guide):
    assert_prints_what_it_says(guide)


@pytest.mark.skipif(not can_isolate(), reason="no network namespace can be made")
def test_the_guide_to_clusters():
    assert_prints_what_it_says("cluster")
    assert len(vidalign.Result("packed").videos) == 4


@needs_data
@pytest.mark.skipif(not (find_spec("datasets") and find_spec("torch")), reason="needs the loader's libraries")
def test_the_guide_to_training_sets():
    assert_prints_what_it_says("dataset")
    assert all(Path("set", part, "metadata.parquet").exists() for part in ("train", "validation", "test"))


@needs_data
def test_the_guide_to_training_leads_to_a_model_that_has_learnt_the_corrections():
    assert_prints_what_it_says("train")
    before = vidalign.track_file("videos/0.mp4", vidalign.Settings(model="open")).landmarks
    after = vidalign.Result("out_tuned").load("videos/0.mp4").landmarks
    share, others = followed(to_points(before.points), to_points(after.points))
    assert share > 0.85 and others < 1
