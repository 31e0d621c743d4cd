import shutil

import pytest

import vidalign
from tests.footage import scene, write_video
from tests.people.cast import film, find, write_embedder


@pytest.fixture(scope="session")
def grouped(tmp_path_factory):
    """Red is seen longest and is person 0; green is 1, and blue 2. Read only."""
    folder = tmp_path_factory.mktemp("grouped")
    film(folder / "videos/alone.mp4", "red", frames=40)
    film(folder / "videos/both.mp4", "green", "red", frames=20)
    film(folder / "videos/mirror.mp4", "blue", "blue", frames=8)
    write_video(folder / "videos/nobody.mp4", [scene()] * 3)
    vidalign.track_videos(folder / "videos", folder / "out", root=folder / "videos", placement=vidalign.Placement(1))
    find(folder / "out", embedder=write_embedder(folder / "tint.onnx"))
    return folder


@pytest.fixture
def work(grouped, tmp_path, monkeypatch):
    shutil.copytree(grouped, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"
