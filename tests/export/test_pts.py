"""The `.pts` files of a folder of numbered pictures."""

import os

import numpy as np
import pytest
from PIL import Image

import vidalign
from tests.footage import error, scene

ONE_WORKER = vidalign.Placement(workers=1)


def place(number):
    return 130 + 4 * number + 120j


def track(folder, names):
    os.makedirs(folder)
    for number, name in enumerate(names):
        Image.fromarray(scene(place(number))).save(f"{folder}/{name}.png")
    vidalign.track_videos(folder, "out", vidalign.Settings(sequences=10), ONE_WORKER)


@pytest.mark.parametrize(
    "names", [[f"{number:06}" for number in (1, 2, 3, 5, 9, 15)], [f"cam2.v1_{number}" for number in range(0, 12, 2)]]
)
def test_each_file_has_the_name_and_the_points_of_its_picture(names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    track("take", names)
    vidalign.export_tracks("out", "pts", "pts", placement=ONE_WORKER)
    assert set(os.listdir("pts/take/annot")) == {f"{name}.pts" for name in names}
    for number, name in enumerate(names):
        assert error(np.loadtxt(f"pts/take/annot/{name}.pts", skiprows=3, max_rows=68) - 1, place(number)) < 4


def test_a_folder_that_is_offline_gets_no_guessed_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    track("take", range(0, 12, 2))
    os.renames("take", "moved/take")
    (problem,) = vidalign.export_tracks("out", "pts", "pts", placement=ONE_WORKER).problems
    assert "--root" in problem.reason and not os.path.exists("pts/take")
    vidalign.export_tracks("out", "pts", "pts", root="moved", placement=ONE_WORKER)
    assert os.path.exists("pts/take/annot/10.pts")
