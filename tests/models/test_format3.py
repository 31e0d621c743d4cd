"""`format3` is a small model that vidalign 0.3 trained and then fine-tuned, and `format3_expected.json` what 0.3 gave.

It learnt from pictures made of NASA's public-domain portrait of Eileen Collins, model-labelled by the open model. Its
correction raises the brows.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import vidalign
from tests.footage import scene
from vidalign.measures import measures_of
from vidalign.models.folder import ModelFolder
from vidalign.models.model import load_model
from vidalign.models.terms import Terms

MODEL = Path(__file__).parent / "format3"
EXPECTED = json.loads(MODEL.with_name("format3_expected.json").read_text())


@pytest.mark.parametrize("refine", [False, True])
def test_it_gives_the_points_and_measures_that_the_release_gave(refine):
    (face,) = vidalign.align_image(scene(160 + 120j), vidalign.Settings(model=MODEL, refine=refine))
    expected = dict(EXPECTED["refined" if refine else "plain"])
    assert np.abs(face.points - expected.pop("points")).mean() < 0.25
    for name, value in expected.items():
        is_angle = name.endswith(("yaw", "pitch", "roll"))
        assert getattr(face, name) == pytest.approx(value, abs=1.0 if is_angle else 0.25 if "iris" in name else 0.05)


def test_it_opens_with_its_identity_its_terms_and_every_part():
    folder, model = ModelFolder.open(MODEL), load_model(MODEL, refine=True)
    assert folder.identity == EXPECTED["identity"] and folder.terms == Terms.OPEN | Terms.OWN_DATA
    assert sorted(folder.checksums) == EXPECTED["files"] and all(folder.read(name) for name in folder.checksums)
    assert set(measures_of(model)) >= {"pose", "openness", "visibility", "speaking", "gaze", "action_units"}
    assert model.cascade.late.lips and model.scanner and model.correction
