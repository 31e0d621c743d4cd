"""`format1` is a small model that vidalign 0.1 trained, and `format1_expected.json` what 0.1 made of it."""

import json
from pathlib import Path

import numpy as np
import pytest

import vidalign
from tests.footage import scene, write_video
from vidalign.models.folder import MANIFEST, ModelFolder

MODEL = Path(__file__).parent / "format1"
EXPECTED = json.loads(MODEL.with_name("format1_expected.json").read_text())


@pytest.mark.parametrize(("refine", "name"), [(False, "points"), (True, "refined_points")])
def test_it_gives_the_points_that_the_release_gave(refine, name):
    (face,) = vidalign.align_image(scene(160 + 120j), vidalign.Settings(model=MODEL, refine=refine))
    assert np.abs(face.points - EXPECTED[name]).mean() < 0.1
    assert face.confidence == pytest.approx(EXPECTED["confidence"], abs=0.01)


def test_it_tracks_with_the_same_head_pose_and_no_visibility(tmp_path):
    video = write_video(tmp_path / "still.mp4", [scene(160 + 120j)] * 20)
    rows = vidalign.track_file(video, vidalign.Settings(model=MODEL)).landmarks
    assert len(rows) == 20 and np.isnan(rows.mouth_visible).all() and np.isfinite(rows.mouth_open).all()
    assert np.median([rows.yaw, rows.pitch, rows.roll], axis=1) == pytest.approx(EXPECTED["yaw_pitch_roll"], abs=1.5)


def test_its_identity_is_the_one_that_stored_results_name():
    assert ModelFolder.open(MODEL).identity == EXPECTED["identity"]


def test_so_is_that_of_a_copy_of_the_released_default_model(tmp_path):
    manifest = json.loads((MODEL / MANIFEST).read_text())
    manifest |= {"name": "default", "files": EXPECTED["files_of_the_default_model"]}
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    assert ModelFolder.open(tmp_path).identity == EXPECTED["identity_of_the_default_model"]
