import numpy as np
import pandas as pd
import pytest

import vidalign
from vidalign import export_tracks
from vidalign.geometry.camera import Camera
from vidalign.geometry.face_3d import face_model, fit_faces
from vidalign.measures.pose import rotations_of


def test_all_columns_follow_the_usual_ones(phone, tmp_path):
    export_tracks(phone, tmp_path / "plain", "openface")
    export_tracks(phone, tmp_path / "all", "openface", all_columns=True, focal_length=800)
    table, video = pd.read_csv(tmp_path / "all/phone.csv"), phone.load()
    assert table.iloc[:, :141].equals(pd.read_csv(tmp_path / "plain/phone.csv"))
    assert not table.iloc[:10, 3:].to_numpy().any()
    table, faces, points = table[10:], video.landmarks, video.points_3d(800)
    assert np.allclose(table.filter(regex="^[XYZ]_").to_numpy().reshape(60, 3, 68).mT, points, atol=0.06)
    assert np.allclose(table[["pose_Tx", "pose_Ty", "pose_Tz"]], points.mean(axis=1), atol=0.06)
    assert table.AU12_c.tolist() == [1] * 60 and not table.AU04_c.any() and not table.AU45_c.any()
    # A look into the camera goes back along the line of sight, and OpenFace's angle is positive to the picture's right.
    aside = np.degrees(np.arctan2(table.pose_Tx, table.pose_Tz))
    assert np.ptp(aside) > 3 and np.allclose(np.degrees(table.gaze_angle_x), faces.gaze_yaw - aside, atol=1)
    assert np.allclose(np.linalg.norm(table.filter(like="gaze_0"), axis=1), 1, atol=1e-3) and (table.gaze_1_z < 0).all()


def test_a_video_without_faces_has_the_same_columns(work):
    export_tracks("out", "all", "openface", all_columns=True)
    assert list(pd.read_csv("all/sub/none.csv").columns) == list(pd.read_csv("all/one.csv").columns)
    assert vidalign.Result("out").load("sub/none.mp4").points_3d().shape == (0, 68, 3)


def test_wrong_options_are_refused(phone, tmp_path):
    for format, options, cause in [
        ("csv", {"all_columns": True}, "for the openface format"),
        ("openface", {"focal_length": 900}, "is for --all-columns"),
        ("openface", {"all_columns": True, "focal_length": 35}, "in pixels"),
    ]:
        with pytest.raises(vidalign.UsageError, match=cause):
            export_tracks(phone, tmp_path, format, **options)
    with pytest.raises(vidalign.UsageError, match="in pixels"):
        phone.load().points_3d(float("nan"))


@pytest.mark.parametrize("aspect", [1.0, 4 / 3])
def test_a_known_head_is_found_where_it_was_put(aspect):
    rng, (mean, modes) = np.random.default_rng(0), face_model()
    camera = Camera.of({"width": 1920, "height": 1080, "pixel_aspect": aspect}, 1200)
    heads = mean + np.tensordot(rng.standard_normal((40, len(modes))), modes, 1)
    turns = rotations_of(*(rng.uniform(-1, 1, (3, 40)) * [[50], [25], [180]]))
    truth = heads @ turns.mT + rng.uniform([-300, -200, 600], [300, 200, 3000], (40, 1, 3))
    found = fit_faces(truth[..., :2] / truth[..., 2:] * camera.focal_lengths + camera.middle, camera).points
    ratio = found[..., 2].mean(axis=1) / truth[..., 2].mean(axis=1)
    assert np.abs(ratio - 1).mean() < 0.02
    assert np.linalg.norm(found / ratio[:, None, None] - truth, axis=2).mean() < 3.5


def test_a_real_face_has_a_human_size_and_its_nose_in_front(phone):
    video = phone.load()
    near, far = video.points_3d(400), video.points_3d(800)
    assert np.allclose(far[..., 2] / near[..., 2], 2, atol=0.2)
    assert np.allclose(np.linalg.norm(far[:, 36] - far[:, 45], axis=1), 90, atol=8)
    assert (far[..., 2].argmin(axis=1) == 30).all()
    seen = 800 * far[:, 17:, :2] / far[:, 17:, 2:] + [159.5, 119.5]
    assert np.abs(seen - video.landmarks.points[:, 17:]).max() < 0.1
