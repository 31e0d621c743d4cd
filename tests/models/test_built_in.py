"""Choosing a built-in model, and the terms that come with each."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

import vidalign
from tests.footage import PROJECT, error, scene, sway
from vidalign.jobs.track.provenance import manifest_for, terms_of
from vidalign.models.folder import BUILT_IN_FOLDERS, MANIFEST, ModelFolder
from vidalign.models.terms import Terms
from vidalign.store.manifest import Manifest

FORMAT1_MODEL = PROJECT / "tests/models/format1"


def test_a_name_means_the_built_in_model_unless_a_folder_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built_in = vidalign.Settings(model="open")
    assert manifest_for(vidalign.Settings(model="research")).settings == manifest_for(vidalign.Settings()).settings
    shutil.copytree(FORMAT1_MODEL, "open")
    assert ModelFolder.open(vidalign.Settings(model="open").model).name == "custom"
    # Settings that are made already keep their meaning, as in a worker that runs in this folder.
    assert ModelFolder.open(replace(pickle.loads(pickle.dumps(built_in)), refine=True).model).name == "open"
    with pytest.raises(vidalign.UsageError, match="research and open name the built-in models"):
        ModelFolder.open("opne")


@pytest.mark.parametrize("refine", [False, True])
def test_the_open_model_gives_the_same_points_and_every_measure(library, refine):
    rows = vidalign.track_file(library / "videos/one.mp4", vidalign.Settings(model="open", refine=refine)).landmarks
    assert len(rows) == 30 and error(rows.points, sway(rows.frame)).mean() < 4
    assert np.abs(rows.yaw).max() < 15 and rows.mouth_visible.min() > 0.5
    assert len(vidalign.align_image(scene(), vidalign.Settings(model="open", refine=refine))) == 0


def test_a_result_keeps_its_terms_when_the_models_folder_is_gone(library, tmp_path):
    model = shutil.copytree(BUILT_IN_FOLDERS["open"], tmp_path / "model")
    manifest = json.loads((model / MANIFEST).read_text()) | {"name": "custom", "terms": ["open", "own_data"]}
    (model / MANIFEST).write_text(json.dumps(manifest))
    vidalign.track_videos(library / "videos/one.mp4", tmp_path / "out", vidalign.Settings(model=model))
    shutil.rmtree(model)
    assert terms_of(Manifest.read(tmp_path / "out")) == Terms.OPEN | Terms.OWN_DATA
    assert terms_of(Manifest.read(library / "out")) == Terms.RESEARCH


def test_what_format_1_made_has_the_research_models_terms():
    assert terms_of(Manifest.read(PROJECT / "tests/store/format1")) == Terms.RESEARCH
    assert ModelFolder.open(FORMAT1_MODEL).terms == Terms.RESEARCH | Terms.OWN_DATA


def test_research_terms_outweigh_open_ones():
    assert "commercial too" in ModelFolder.open("open").terms.sentence
    assert (Terms.OPEN | Terms.RESEARCH).sentence == "Non-commercial research only."
    assert "commercial" not in (Terms.OPEN | Terms.OWN_DATA).sentence
    with pytest.raises(ValueError, match="no terms 'free'"):
        Terms.of(["free"], "custom")


def test_the_models_leave_the_wheel_under_45_mb():
    assert sum(file.stat().st_size for file in (PROJECT / "vidalign/models").glob("*/*")) < 40e6
