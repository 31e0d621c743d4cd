"""`format2` is a small model that vidalign 0.2 trained and then fine-tuned, and `format2_expected.json` what 0.2 gave.

It learnt from pictures made of NASA's public-domain portrait of Eileen Collins, model-labelled by the open model. Its
correction raises the brows, and lowers the chin of a wide face.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import scene, write_video
from tests.training.corrections import portrait, raised, shape_in, write_coco
from vidalign.cli.training import train
from vidalign.measures.speaking import speaking_model
from vidalign.models.folder import ModelFolder
from vidalign.models.model import load_model
from vidalign.models.terms import Terms
from vidalign.refine.ensemble import EmptyEnsemble

MODEL = Path(__file__).parent / "format2"
EXPECTED = json.loads(MODEL.with_name("format2_expected.json").read_text())


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("width", [320, 384])
def test_it_gives_the_points_pose_and_visibility_that_the_release_gave(width, refine):
    picture = cv2.resize(scene(160 + 120j), (width, 240))
    (face,) = vidalign.align_image(picture, vidalign.Settings(model=MODEL, refine=refine))
    expected = dict(EXPECTED[f"{width} refined" if refine else str(width)])
    assert np.abs(face.points - expected.pop("points")).mean() < 0.25  # pixels: the release fitted from other poses
    for name, value in expected.items():
        assert getattr(face, name) == pytest.approx(value, abs=0.6 if name in ("yaw", "pitch", "roll") else 0.05)


def test_it_tracks_with_its_correction(tmp_path):
    video = write_video(tmp_path / "still.mp4", [scene(160 + 120j)] * 20)
    rows = vidalign.track_file(video, vidalign.Settings(model=MODEL)).landmarks
    assert len(rows) == 20 and np.abs(rows.points.mean(axis=0) - EXPECTED["320"]["points"]).max() < 1


def test_it_opens_with_its_identity_its_terms_and_every_part():
    folder, model = ModelFolder.open(MODEL), load_model(MODEL, refine=True)
    assert folder.identity == EXPECTED["identity"] and folder.terms == Terms.OPEN | Terms.OWN_DATA
    assert folder.thresholds == model.thresholds and len(folder.stated_thresholds) > 0
    assert len(folder.checksums) == 7 and all(folder.read(name) for name in folder.checksums)
    assert speaking_model(model) is not None and not isinstance(model.ensemble, EmptyEnsemble | None)


def test_it_can_be_tuned_again_and_keeps_its_parts_and_credits(tmp_path):
    data = write_coco(tmp_path / "data", raised([shape_in(portrait(number), MODEL) for number in range(10)], [8]))
    train([data], str(tmp_path / "tuned"), base=str(MODEL))
    assert np.abs(shape_in(portrait(20), tmp_path / "tuned") - raised(shape_in(portrait(20), MODEL), [8])).max() < 1
    assert ModelFolder.open(tmp_path / "tuned").checksums.keys() == ModelFolder.open(MODEL).checksums.keys()
    assert "FairFace" in (tmp_path / "tuned/README.md").read_text("utf-8")
