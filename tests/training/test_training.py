import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import vidalign
from bench.common import clip
from tests.footage import DATA, needs_data, portrait_shape, rows, run, scene, sway
from tests.training.tiny import TINY, TINY_ENSEMBLE
from vidalign.geometry.arrays import to_points
from vidalign.models.folder import ModelFolder
from vidalign.models.terms import Terms
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.data.markups import stated_markup
from vidalign.training.ensemble.svr import choose_cascades
from vidalign.training.forests.trees import predict, ridge_leaves
from vidalign.training.recipes import PaperRecipe, Plan
from vidalign.training.train import train_model

SIX = [36, 45, 30, 48, 54, 8]


@pytest.fixture(scope="module")
def faces():
    places = [sway(number) for number in range(40)]
    made = [
        LabelledFace(cv2.cvtColor(scene(p), cv2.COLOR_RGB2GRAY), (portrait_shape()[SIX] + p).astype("F"), str(n))
        for n, p in enumerate(places)
    ]
    return FaceSet(made, stated_markup(6, "0:1,3:4", "0,1", None))


def six_point_error(model, library, **settings):
    found = vidalign.track_file(library / "videos/one.mp4", vidalign.Settings(model=model, **settings)).landmarks
    assert len(found) == 30
    return np.abs(to_points(found.points) - portrait_shape()[SIX] - sway(found.frame)[:, None]).mean()


@pytest.mark.slow
def test_a_run_that_is_stopped_and_resumed_gives_the_same_working_model(faces, library, tmp_path, monkeypatch):
    plan = Plan(TINY, TINY_ENSEMBLE)
    whole = train_model(faces, tmp_path / "whole", plan)
    for steps in 3, 8, 13:  # Each run repeats the finished ones, and stops further on.
        left, real = iter(range(steps)), Checkpoints.step

        def stopping(*arguments, left=left, real=real):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return real(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Checkpoints, "step", stopping)
            train_model(faces, tmp_path / "broken", plan)
    assert train_model(faces, tmp_path / "broken", plan)["files"] == whole["files"]
    assert six_point_error(tmp_path / "whole", library, refine=True) < 2
    own, base = ModelFolder.open(tmp_path / "whole"), ModelFolder.open("open")
    assert own.read("detector.onnx") == base.read("detector.onnx") and own.thresholds == base.thresholds
    assert own.terms == Terms.OPEN | Terms.OWN_DATA and "FairFace" in (own.path / "README.md").read_text()
    with pytest.raises(vidalign.UsageError, match="holds a model already"):
        train_model(faces, tmp_path / "whole", plan)


@pytest.mark.slow
def test_the_papers_recipe_with_gabor_channels_makes_a_working_model(faces, library, tmp_path):
    train_model(
        faces,
        tmp_path / "m",
        Plan(replace(TINY, forests=PaperRecipe(stages=30, candidates=50, gabor=True), classifier_samples=600)),
    )
    found = vidalign.align_image(scene(160 + 120j), vidalign.Settings(model=tmp_path / "m"))[0]
    assert np.abs(to_points(found.points) - portrait_shape()[SIX] - (160 + 120j)).mean() < 3
    assert six_point_error(tmp_path / "m", library, refine=True) < 3  # without an ensemble


@pytest.mark.slow
@needs_data
def test_a_98_point_model_trains_evaluates_and_tracks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "faces").mkdir()
    for file in sorted((DATA / "faces/wflw98").iterdir())[:600]:
        shutil.copyfile(file, tmp_path / "faces" / file.name)
    assert run("train", "faces", "-o", "model", "--recipe", "quick").returncode == 0
    assert "Mean error" in (tmp_path / "model/README.md").read_text()
    scores = json.loads(run("evaluate", "faces", "--model", "model", "--json", "--plot", "plot.png").stdout)
    assert scores["mean_error"] < 10 and len(scores["error_by_point"]) == 98 and cv2.imread("plot.png") is not None
    assert run("track", clip("grid_talking_dark_skin"), "-o", "out", "--model", "model").returncode == 0
    table = rows("out")
    assert len(rows("out", "tracks")) == 1 and len(table["x"][0]) == 98 and table["yaw"].null_count == len(table) > 70
    refused = run("export", "out", "--format", "openface", "-o", "csv")
    assert refused.returncode == 2 and "needs iBUG's 68 points" in refused.stderr
    assert "98 points a face, and the model 68" in run("evaluate", "faces").stderr


@pytest.mark.parametrize("outputs", [2, 35])
def test_leaves_are_the_ridge_solution(outputs):
    rng = np.random.default_rng(0)
    reached, targets = rng.integers(32, size=(500, 3), dtype=np.uint8), rng.standard_normal((500, outputs), np.float32)
    design = np.eye(32)[reached].reshape(500, -1)
    expected = design @ np.linalg.solve(design.T @ design + 5 * np.eye(96), design.T @ targets)
    assert np.allclose(predict(reached, ridge_leaves(reached, targets, np.ones(500), 5)), expected, atol=1e-3)


def test_the_three_chosen_are_accurate_and_unlike():
    rng = np.random.default_rng(0)
    errors = 4 + rng.standard_normal(200) + 0.05 * rng.standard_normal((13, 200))
    errors[[2, 5]] = 3.5 + rng.standard_normal((2, 200))
    errors[12] = 9 + rng.standard_normal(200)
    chosen = choose_cascades(errors)
    assert len(chosen) == 3 and {2, 5} < set(chosen) and 12 not in chosen
