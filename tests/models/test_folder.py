import io
import json
import shutil
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest

from pipelines.models.recipes import THRESHOLDS
from tests.footage import PROJECT
from vidalign import UsageError
from vidalign.models.folder import ALIGNER, DEFAULT_MODEL, MANIFEST, ModelFolder, checksum
from vidalign.models.model import load_model
from vidalign.models.packing import pack
from vidalign.models.thresholds import Thresholds
from vidalign.models.tracker import TrackerWeights


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(DEFAULT_MODEL, tmp_path / "model")


def edit_manifest(model, **changes):
    (model / MANIFEST).write_text(json.dumps(json.loads((model / MANIFEST).read_text()) | changes))


def test_the_default_model_is_small_and_states_its_terms():
    assert sum(file.stat().st_size for file in DEFAULT_MODEL.iterdir()) < 25e6
    assert "Non-commercial research only" in (DEFAULT_MODEL / "README.md").read_text()


def test_a_damaged_file_is_named(model):
    (model / ALIGNER).write_bytes((model / ALIGNER).read_bytes()[:-100])
    with pytest.raises(UsageError, match=r"aligner\.npz: damaged"):
        load_model(model)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": "layers-model"}, "another program"),
        ({"version": 4}, "newer vidalign"),
        ({"version": 2, "files": {ALIGNER: ""}}, "lists no detector.onnx"),
        ({"version": 2, "thresholds": {"min_scor": 1}}, "no threshold 'min_scor'"),
        ({"version": 2, "thresholds": {"min_score_to_align": "high"}}, "must be a number"),
        ({"version": 2, "thresholds": {"min_score_to_align": float("nan")}}, "must be a number"),
        ({"markup": {}}, "not a vidalign"),
    ],
)
def test_a_foreign_manifest_is_refused(model, changes, cause):
    edit_manifest(model, **changes)
    with pytest.raises(UsageError, match=cause):
        load_model(model)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(UsageError, match="not a vidalign model folder"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "spoil", [lambda anchors: anchors + 68, lambda anchors: anchors[:, :5], lambda anchors: anchors.astype(object)]
)
def test_arrays_that_would_mislead_a_kernel_or_need_a_pickle_are_refused(model, spoil):
    arrays = dict(np.load(io.BytesIO((model / ALIGNER).read_bytes())))
    (model / ALIGNER).write_bytes(data := pack(arrays | {"late.anchors": spoil(arrays["late.anchors"])}))
    edit_manifest(model, files=ModelFolder.open(model).checksums | {ALIGNER: checksum(data)})
    with pytest.raises(UsageError, match="is not valid"):
        load_model(model)


def test_thresholds_are_read_from_the_folder_and_change_its_identity(model):
    edit_manifest(model, version=2, thresholds={})
    before = ModelFolder.open(model)
    edit_manifest(model, thresholds={"min_score_to_align": 0.123})
    after = ModelFolder.open(model)
    assert before.thresholds == Thresholds() and after.thresholds == Thresholds(min_score_to_align=0.123)
    assert before.identity != after.identity


def test_a_retired_threshold_has_no_effect_but_stays_in_the_identity(model):
    edit_manifest(model, version=2, thresholds={})
    before = ModelFolder.open(model)
    edit_manifest(model, thresholds={"even_likeness": 0.5})
    after = ModelFolder.open(model)
    assert before.thresholds == after.thresholds and before.identity != after.identity


def test_weights_for_the_tracker_stay_with_the_detector_that_they_were_fitted_to():
    assert load_model("research").tracker != load_model("open").tracker != TrackerWeights()
    for release in "format1", "format2":
        assert load_model(PROJECT / "tests/models" / release).tracker == TrackerWeights()


def test_opening_a_folder_loads_no_kernel():
    code = "import sys, vidalign.models.folder as f; f.ModelFolder.open(); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_default_model_holds_the_thresholds_that_the_source_gives():
    """If not, run the pipeline's last step: docs/contributing/built-in-models.md has the command."""
    assert json.loads((DEFAULT_MODEL / MANIFEST).read_text())["thresholds"] == asdict(THRESHOLDS)
