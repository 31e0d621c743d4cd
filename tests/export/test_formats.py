import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from vidalign import export_tracks
from vidalign.export.inputs import export_names


def test_the_pickle_has_an_entry_for_every_frame_and_loads_in_any_numpy(phone, tmp_path):
    (note,) = export_tracks(phone, tmp_path, "avsr-pickle").notes
    assert note.video == "phone.mp4" and "ignores rotation" in note.text
    data = (tmp_path / "phone.pkl").read_bytes()
    frames = pickle.loads(data)
    assert frames[:10] == [None] * 10 and np.array_equal(frames[10:], phone.load().landmarks.points)
    assert data[:2] == b"\x80\x04" and b"_core" not in data


def test_openface_has_its_columns_and_a_row_for_every_frame(phone, tmp_path):
    export_tracks(phone, tmp_path, "openface", track="main")
    table = pd.read_csv(tmp_path / "phone.csv")
    assert list(table.columns[:6]) == [
        "frame",
        "face_id",
        "timestamp",
        "confidence",
        "success",
        "x_0",
    ] and table.shape == (70, 141)
    assert table.frame.tolist() == list(range(1, 71)) and table.success.tolist() == [0] * 10 + [1] * 60
    assert not table.iloc[:10, 3:].to_numpy().any()
    assert np.allclose(
        table.iloc[10:, 5:].to_numpy().reshape(60, 2, 68).transpose(0, 2, 1), phone.load().landmarks.points
    )
    export_tracks(phone, tmp_path, "openface", pose=True)
    table, faces = pd.read_csv(tmp_path / "phone.csv")[10:], phone.load().landmarks
    assert np.allclose(
        np.degrees(table.iloc[:, 141:]), np.column_stack([-faces.pitch, -faces.yaw, faces.roll]), atol=1.5
    )


def test_exports_mirror_the_folders_and_keep_every_face_or_the_main_one(work):
    for name in "csv", "npz", "pts":
        export_tracks("out", name, name)
    faces = vidalign.Result("out").load("sub/two.mkv")
    table, arrays = pd.read_csv("csv/sub/two.csv"), np.load("npz/sub/two.npz")
    assert table.shape == (40, 40 + 136) and np.allclose(table.y_67, faces.landmarks.points[:, 67, 1])
    assert len(pd.read_csv("csv/sub/none.csv")) == 0
    assert arrays["tracks"].tolist() == [0, 1] and np.array_equal(arrays["points_1"], faces.track(1).points)
    assert sorted(os.listdir("pts/sub/two/annot")) == [f"{frame:06}.pts" for frame in range(1, 21)]
    first = np.loadtxt("pts/sub/two/annot/000001.pts", skiprows=3, max_rows=68)
    assert np.allclose(first, faces.track(faces.main_tracks()[0]).points[0] + 1)


def test_a_second_export_does_only_what_is_missing(work):
    export_tracks("out", "csv", "csv")
    os.remove("csv/one.csv")
    assert export_tracks("out", "csv", "csv").skipped == 2 and os.path.exists("csv/one.csv")


def test_shards_of_an_export_cover_every_video_once(work):
    assert (
        sum(export_tracks("out", "npz", "npz", placement=vidalign.Placement(shard=(n, 2))).files for n in range(2)) == 3
    )


def test_a_file_that_the_export_did_not_write_is_never_replaced(work):
    Path("videos/one.csv").write_text("my labels")
    (problem,) = export_tracks("out", "videos", "csv").problems
    assert "did not write" in problem.reason and Path("videos/one.csv").read_text() == "my labels"


def test_nothing_is_written_through_a_link_out_of_the_folder(work):
    os.mkdir("csv")
    os.mkdir("private")
    os.symlink("../private", "csv/sub")
    assert export_tracks("out", "csv", "csv").count("failed") == 2 and not os.listdir("private")


def test_a_name_that_a_spreadsheet_would_run_stays_text(work):
    shutil.copy("videos/one.mp4", "=1+1.mp4")
    vidalign.track_videos("=1+1.mp4", "formula")
    export_tracks("formula", "csv", "csv")
    assert set(pd.read_csv("csv/=1+1.csv").video) == {"./=1+1.mp4"}


def test_names_that_would_collide_keep_their_endings():
    names = export_names(["a/b.mp4", "a/B.mkv", "a/b.mp4.avi", "a/c.mp4"])
    assert list(names.values()) == ["a/b.mp4", "a/B.mkv", "a/b.mp4.avi", "a/c"]


def test_a_one_face_format_refuses_all_faces(work):
    with pytest.raises(vidalign.UsageError, match="one face"):
        export_tracks("out", "pkl", "avsr-pickle", track="all")
