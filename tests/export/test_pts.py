"""The `.pts` files of a folder of numbered pictures."""

import os

import numpy as np
import pytest
from PIL import ExifTags, Image

import vidalign
import vidalign.media.photo  # It teaches Pillow HEIF.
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


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_a_picture_of_another_size_gets_points_in_its_own_upright_pixels(ending, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("take")
    picture, tags = Image.fromarray(scene(place(0))), Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    for number in range(6):
        picture.save(f"take/{number}.png")
    picture.resize((640, 480)).rotate(90, expand=True).save(f"take/6.{ending}", exif=tags.tobytes())
    vidalign.track_videos("take", "out", vidalign.Settings(sequences=10), ONE_WORKER)
    vidalign.export_tracks("out", "pts", "pts", placement=ONE_WORKER)
    assert error((np.loadtxt("pts/take/annot/6.pts", skiprows=3, max_rows=68) - 0.5) / 2 - 0.5, place(0)) < 4


def test_a_folder_that_is_offline_gets_no_guessed_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    track("take", range(0, 12, 2))
    os.renames("take", "moved/take")
    (problem,) = vidalign.export_tracks("out", "pts", "pts", placement=ONE_WORKER).problems
    assert "--root" in problem.reason and not os.path.exists("pts/take")
    vidalign.export_tracks("out", "pts", "pts", root="moved", placement=ONE_WORKER)
    assert os.path.exists("pts/take/annot/10.pts")
