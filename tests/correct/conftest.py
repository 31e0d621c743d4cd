import shutil

import numpy as np
import pytest

import vidalign
from tests.footage import scene, swaying, write_video
from tests.people.cast import film, picture, write_embedder


@pytest.fixture(scope="session")
def tracked(tmp_path_factory):
    """Read only. In `both`, green is track 0 and red track 1. The face in `gap` is covered in frames 10 to 24."""
    folder = tmp_path_factory.mktemp("to_correct")
    write_video(folder / "videos/sway.mp4", swaying(90))
    film(folder / "videos/alone.mp4", "red", frames=30)
    film(folder / "videos/both.mp4", "green", "red", frames=20)
    write_video(folder / "videos/cut.mp4", [picture("blue")] * 10 + [picture("green", wall="rocket")[:, ::-1]] * 10)
    covered = scene(160 + 120j)
    covered[60:180, 105:215] = np.random.default_rng(0).integers(90, 110, (120, 110, 1))
    write_video(folder / "videos/gap.mp4", [scene(160 + 120j)] * 10 + [covered] * 15 + [scene(160 + 120j)] * 10)
    write_embedder(folder / "tint.onnx")
    vidalign.track_videos(folder / "videos", folder / "out", root=folder / "videos", placement=vidalign.Placement(1))
    return folder


@pytest.fixture
def work(tracked, tmp_path, monkeypatch):
    shutil.copytree(tracked, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"
