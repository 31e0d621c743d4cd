import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import vidalign
from tests.footage import error, run, scene
from vidalign import UsageError, render_photos
from vidalign.training.data.annotations import read_annotations

ONE_WORKER = vidalign.Placement(workers=1)
ONE, TWO = scene(150 + 120j), scene(80 + 120j, 240 + 120j)


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    (folder / "photos/sub").mkdir(parents=True)
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(ONE)).save(folder / "photos/turned.jpg", exif=tags, quality=95)
    Image.fromarray(TWO).save(folder / "photos/sub/two.png")
    Image.fromarray(scene()).save(folder / "photos/none.png")
    vidalign.align_photos(folder / "photos", folder / "tables/faces.parquet", placement=ONE_WORKER)
    return folder


@pytest.fixture(autouse=True)
def moved(aligned, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(aligned, tmp_path / "moved"))


def difference(file, picture):
    return np.abs(cv2.imread(file)[..., ::-1].astype(int) - picture).max(axis=2)


def test_coco_holds_each_photo_upright_with_all_its_faces():
    summary = vidalign.export_tracks("tables/faces.parquet", "coco", "coco", placement=ONE_WORKER)
    faces = read_annotations([Path("coco")])
    assert (summary.frames, summary.tracks) == (2, 3)
    assert [face.photo.name for face in faces] == ["two.jpg", "two.jpg", "turned.jpg"]
    assert error(faces[2].shape.view(np.float32).reshape(-1, 2), 150 + 120j) < 4
    assert difference("coco/images/default/turned.jpg", ONE).mean() < 8
    assert not Image.open("coco/images/default/turned.jpg").getexif()

    vidalign.export_tracks("tables/faces.parquet", "coco", "coco", hardest=1, placement=ONE_WORKER)
    (image,) = json.loads(Path("coco/annotations/person_keypoints_default.json").read_bytes())["images"]
    assert [*Path("coco/images").rglob("*.jpg")] == [Path("coco/images/default", image["file_name"])]


def test_render_draws_on_the_faces_and_skips_what_is_done():
    done = run("render", "tables/faces.parquet", "-o", "drawn", "--workers", 1)
    assert done.returncode == 0 and "3 faces in 2 pictures" in done.stderr
    is_drawn = difference("drawn/turned.jpg", ONE) > 60
    assert is_drawn[100:170, 100:200].sum() > 200 and not is_drawn[200:].any()
    assert render_photos("tables/faces.parquet", "drawn").skipped == 2


def test_render_never_writes_over_a_photo():
    before = Path("photos/turned.jpg").read_bytes()
    summary = render_photos("tables/faces.parquet", "photos", placement=ONE_WORKER)
    assert [problem.video for problem in summary.problems] == ["turned.jpg"]
    assert Path("photos/turned.jpg").read_bytes() == before


def test_a_table_of_format_1_needs_to_be_told_where_its_photos_are():
    made = {"format_version": 1, "settings": {"model": "default-0123456789ab"}}
    table = pq.read_table("tables/faces.parquet", columns=["image", "face", "x", "y", "confidence"])
    pq.write_table(table.replace_schema_metadata({"vidalign": json.dumps(made)}), "old.parquet")
    assert "--root" in render_photos("old.parquet", "drawn", placement=ONE_WORKER).problems[0].reason
    assert vidalign.export_tracks("old.parquet", "coco", "coco", root="photos", placement=ONE_WORKER).tracks == 3


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("tables/faces.parquet", {"format": "csv"}, "for photos there is coco"),
        ("tables/faces.parquet", {"fps": 2}, "--fps is for videos"),
        ("photos/none.png", {}, "not a table that `vidalign align` wrote"),
        ("gone.parquet", {}, "no such file"),
    ],
)
def test_a_wrong_request_is_refused(table, options, cause):
    with pytest.raises(UsageError, match=cause):
        vidalign.export_tracks(table, "coco", **{"format": "coco"} | options)


@pytest.mark.parametrize("ending", ["png", "bmp"])
def test_a_photo_that_was_edited_is_left_out_until_it_is_aligned_again(ending):
    large = cv2.resize(ONE, None, fx=3, fy=3)
    Image.fromarray(large).save(f"photos/new.{ending}")
    vidalign.align_photos("photos", "tables/faces.parquet", placement=ONE_WORKER)
    large[350:352] = 0
    Image.fromarray(large).save(f"photos/new.{ending}")
    os.utime("photos/turned.jpg")
    for summary in (
        render_photos("tables/faces.parquet", "drawn", placement=ONE_WORKER),
        vidalign.export_tracks("tables/faces.parquet", "coco", "coco", placement=ONE_WORKER),
    ):
        assert [(problem.video, "`vidalign align` again" in problem.reason) for problem in summary.problems] == [
            (f"photos/new.{ending}", True)
        ]
        assert summary.tracks == 3
    assert not [*Path().rglob("new.jpg")]
    assert vidalign.align_photos("photos", "tables/faces.parquet", placement=ONE_WORKER).frames == 1
    assert render_photos("tables/faces.parquet", "drawn", placement=ONE_WORKER).files == 1
