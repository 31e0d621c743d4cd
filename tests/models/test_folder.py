import io
import json
import shutil

import numpy as np
import pytest

from vidalign import UsageError
from vidalign.models.folder import ALIGNER, DEFAULT_MODEL, MANIFEST, checksum
from vidalign.models.model import load_model
from vidalign.models.packing import pack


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
        ({"version": 2}, "newer vidalign"),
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
    edit_manifest(model, files={ALIGNER: checksum(data)})
    with pytest.raises(UsageError, match="is not valid"):
        load_model(model)
