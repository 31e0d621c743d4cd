import shutil

import pytest

from tests.export.datasets.sets import build, film, track_and_find
from tests.people.cast import write_embedder


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Ten people, of whom the first is in two videos; and their set. Read only."""
    folder = tmp_path_factory.mktemp("built")
    for person in range(10):
        film(folder / f"videos/{person}.mp4", person)
    film(folder / "videos/my test/again v1.2.mp4", 0, frames=30)
    write_embedder(folder / "tint.onnx")
    track_and_find(folder)
    build(folder / "set", folder / "out")
    return folder


@pytest.fixture
def work(built, tmp_path, monkeypatch):
    shutil.copytree(built, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"
