"""What a notebook or a data loader calls."""

import shutil

import cv2
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import vidalign
from tests.footage import photo, rows, scene
from vidalign import UsageError


def test_tracks_go_into_pandas_polars_and_duckdb_as_their_table(library):
    result = vidalign.Result(library / "out")
    video, stored = result.load("sub/two.mkv"), rows(library / "out")
    stored = stored.filter(pa.compute.field("video") == "sub/two.mkv")
    assert pa.table(video).equals(stored) and pa.table(video.landmarks).equals(stored.drop_columns("video"))
    faces = video.landmarks[video.landmarks.track == 1]
    assert pd.DataFrame.from_arrow(faces).x[3].tolist() == faces.points[3, :, 0].tolist()
    assert pl.DataFrame(video)["speaking"].null_count() == 40 and pl.DataFrame(video.frames)["faces"].sum() == 40
    assert duckdb.sql("SELECT count(*), min(track) FROM faces").fetchall() == [(20, 1)]
    assert duckdb.sql("SELECT DISTINCT video.video FROM video").fetchall() == [("sub/two.mkv",)]
    assert pa.table(result.load("sub/none.mp4")).schema.equals(stored.schema)


def test_tracks_and_faces_print_in_a_line(library):
    video = vidalign.Result(library / "out").load("sub/two.mkv")
    assert repr(video) == "<VideoTracks 'sub/two.mkv': 320 x 240, 0.8 s, frames 20, tracks 2, faces 40>"
    frame = vidalign.FrameFaces(0, 0.0, 0, video.landmarks[:2])
    assert repr(frame) == "<FrameFaces: frame 0 at 0.00 s, shot 0, tracks [0, 1]>"
    (face,) = vidalign.align_image(photo("astronaut"))
    assert repr(face).startswith(f"<Face: {face.box[2]:.0f} x ") and len(repr(face)) < 90


def test_faces_are_drawn_on_a_copy_of_a_picture(library):
    picture, faces = scene(80 + 120j, 240 + 120j), vidalign.Result(library / "out").load("sub/two.mkv").landmarks
    for image in picture, cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY):
        untouched = np.broadcast_to(np.atleast_3d(image), picture.shape).copy()
        for some in vidalign.align_image(image), faces[faces.frame == 0]:
            is_changed = (vidalign.draw_faces(image, some) != untouched).any(axis=2)
            x, y = faces.points[:2, 48:60].round().astype(int).T
            assert is_changed[y, x].mean() > 0.8 and is_changed.mean() < 0.15
        assert (vidalign.draw_faces(image, []) == untouched).all()
    with pytest.raises(UsageError, match="several frames"):
        vidalign.draw_faces(picture, faces)


def test_a_tracks_crops_are_those_that_crop_writes(phone, tmp_path):
    vidalign.crop_tracks(phone, tmp_path, "auto-avsr", images=True, placement=vidalign.Placement(1))
    written = [cv2.imread(str(file))[..., ::-1] for file in sorted(tmp_path.glob("phone/track_000/*.png"))]
    assert np.array_equal(vidalign.load_crops(phone, "phone.mp4", "auto-avsr"), written)
    file = phone.path.parent / "phone.mp4"
    assert np.array_equal(vidalign.load_crops(vidalign.track_file(file), file, "auto-avsr", 0), written)


def test_crops_can_be_of_part_of_a_track_and_never_of_another_file(work):
    result = vidalign.Result("out")
    whole = vidalign.load_crops(result, "one.mp4", "arcface", size=33)
    assert np.array_equal(vidalign.load_crops(result, "one.mp4", "arcface", size=33, start=0.4, end=0.8), whole[10:20])
    for words, (video, options) in {
        "no track 2; its tracks: 0, 1": ("sub/two.mkv", {"track": 2}),
        "has no face": ("sub/none.mp4", {}),
        "no frame between start and end": ("one.mp4", {"start": 5}),
        "has no video": ("other.mp4", {}),
    }.items():
        with pytest.raises(UsageError, match=words):
            vidalign.load_crops(result, video, "arcface", **options)
    shutil.copy("videos/sub/none.mp4", "other.mp4")
    with pytest.raises(vidalign.InputError, match=r"other\.mp4: it has changed"):
        vidalign.load_crops(result.load("one.mp4"), "other.mp4", "arcface")
