import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import vidalign
from tests.footage import DATA, needs_data, photo
from tests.training.tiny import needs_torch
from vidalign.models.folder import BUILT_IN_FOLDERS


def write_data(data):
    """CK+'s and GENKI's photos also stand in for the sets that CI lacks."""
    ck, genki = sorted(DATA.glob("faces/ck/*.png"))[:70], sorted(DATA.glob("faces/genki/*.jpg"))[:90]
    files = {f"faces/ck/{file.name}": file for file in [*ck, DATA / "faces/ck/action_units.csv"]}
    files |= {f"faces/genki/{file.name}": file for file in [*genki[:30], DATA / "faces/genki/labels.csv"]}
    files |= {f"fairface/train/{number}.jpg": file for number, file in enumerate(genki)}
    files |= {f"london/neutral_front/{number:03}_03.jpg": file for number, file in enumerate(ck[:8])}
    files |= {f"kdef/a/AF{number:02}{pose}S.JPG": ck[number] for number, pose in enumerate(["NE", "HA", "DI"])}
    files |= {"models/face_landmarker.task": DATA / "models/face_landmarker.task", "fairface/val/0.jpg": genki[0]}
    for name, file in files.items():
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).symlink_to(file.absolute())
    for part, count in ("train", len(genki)), ("val", 1):
        rows = "".join(f"{part}/{number}.jpg,20-29,White\n" for number in range(count))
        (data / f"fairface/fairface_label_{part}.csv").write_text("file,age,race\n" + rows)


@pytest.mark.slow
@needs_torch
@needs_data
@pytest.mark.parametrize("name", ["research", "open"])
def test_the_pipeline_adds_networks_that_have_learnt(tmp_path, name):
    from pipelines.models.train_behaviour_model import EYE, FACE, BehaviourRecipe, train_behaviour_model

    write_data(data := tmp_path / "data")
    if name == "open":  # It must not need them.
        shutil.rmtree(data / "faces")
        shutil.rmtree(data / "kdef")
    model = shutil.copytree(BUILT_IN_FOLDERS[name], tmp_path / "model")
    recipe = BehaviourRecipe(*(replace(network, faces=1500, steps=60) for network in (EYE, FACE)))
    train_behaviour_model(data, tmp_path / "work", model, recipe)
    assert (model / "gaze.onnx").read_bytes() != (BUILT_IN_FOLDERS[name] / "gaze.onnx").read_bytes()
    assert json.loads((model / "model.json").read_text())["training"]["settings"]["behaviour"]["eye"]["steps"] == 60
    ours, shipped = (vidalign.align_image(photo("astronaut"), vidalign.Settings(model=one))[0] for one in (model, name))
    assert abs(ours.left_iris_x - shipped.left_iris_x) < 2 and ours.au12 > 0.5
    assert np.isnan(ours.au06) == (name == "open")
