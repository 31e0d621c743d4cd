import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import vidalign
from bench.common import clip
from tests.footage import DATA, needs_data, portrait_shape, rows, run, scene, sway
from vidalign.arrays import to_points, to_xy
from vidalign.markup import IBUG
from vidalign.training import train
from vidalign.training.data.augment import Augmenter
from vidalign.training.data.blinks import with_closed_eyes
from vidalign.training.data.faces import Face, FaceSet
from vidalign.training.data.markups import stated_markup
from vidalign.training.ensemble.svr import choose_cascades
from vidalign.training.forests import stages
from vidalign.training.forests.trees import predict, ridge_leaves
from vidalign.training.recipes import QUICK, EnsembleRecipe, PaperRecipe
from vidalign.training.train import Plan, train_model

SIX = [36, 45, 30, 48, 54, 8]
TINY = replace(
    QUICK,
    forests=tuple(
        replace(part, trees=68, samples=2000, penalty=50, radii=part.radii[:2], tree_samples=500)
        for part in QUICK.forests
    ),
    judge_samples=2000,
)


@pytest.fixture(scope="module")
def faces():
    places = [sway(number) for number in range(40)]
    made = [
        Face(cv2.cvtColor(scene(p), cv2.COLOR_RGB2GRAY), (portrait_shape()[SIX] + p).astype("F"), str(n))
        for n, p in enumerate(places)
    ]
    return FaceSet(made, stated_markup(6, "0:1,3:4", "0,1", None))


def six_point_error(model, library, **settings):
    found = vidalign.track_file(library / "videos/one.mp4", vidalign.Settings(model=model, **settings)).landmarks
    assert len(found) == 30
    return np.abs(to_points(found.points) - portrait_shape()[SIX] - sway(found.frame)[:, None]).mean()


def test_a_run_that_is_stopped_and_resumed_gives_the_same_working_model(faces, library, tmp_path, monkeypatch):
    plan = Plan(TINY, EnsembleRecipe(4, bank=1200, subset=500, components=24, rank=8, cells=(6.0, 4.0)))
    whole = train_model(faces, tmp_path / "whole", plan)
    for module, name, calls in (stages, "_stage", 2), (train, "train_appearance", 0), (stages, "_stage", 3):
        left, real = iter(range(calls)), getattr(module, name)

        def stopping(*arguments, left=left, real=real):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return real(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, name, stopping)
            train_model(faces, tmp_path / "broken", plan)
    assert train_model(faces, tmp_path / "broken", plan)["files"] == whole["files"]
    assert six_point_error(tmp_path / "whole", library, refine=True) < 2
    with pytest.raises(vidalign.UsageError, match="holds a model already"):
        train_model(faces, tmp_path / "whole", plan)


def test_the_papers_recipe_with_gabor_channels_makes_a_working_model(faces, library, tmp_path):
    train_model(
        faces,
        tmp_path / "m",
        Plan(replace(TINY, forests=PaperRecipe(stages=30, candidates=50, gabor=True), judge_samples=600)),
    )
    found = vidalign.align_image(scene(160 + 120j), vidalign.Settings(model=tmp_path / "m"))[0]
    assert np.abs(to_points(found.points) - portrait_shape()[SIX] - (160 + 120j)).mean() < 3
    with pytest.raises(vidalign.UsageError, match="--ensemble"):
        vidalign.track_file(library / "videos/one.mp4", vidalign.Settings(refine=True, model=tmp_path / "m"))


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
    assert run("track", clip("talking_face_franck"), "-o", "out", "--model", "model").returncode == 0
    table = rows("out")
    assert len(rows("out", "tracks")) == 1 and len(table["x"][0]) == 98 and table["yaw"].null_count == len(table) > 4700
    refused = run("export", "out", "--format", "openface", "-o", "csv")
    assert refused.returncode == 2 and "needs iBUG's 68 points" in refused.stderr
    assert "98 points a face, and the model 68" in run("evaluate", "faces").stderr


def test_augmented_shapes_stay_on_their_marks(faces):
    image = np.zeros((240, 320), np.uint8)
    face = faces.faces[0]._replace(image=image)
    cv2.circle(image, (to_xy(face.shape[2]) * 16).astype(int).tolist(), 64, 255, -1, cv2.LINE_AA, 4)
    augmenter, rng = (
        Augmenter(FaceSet([face], faces.markup), faces.mean_shape(), harshness=1e-9),
        np.random.default_rng(0),
    )
    for _ in range(20):
        tile, shape = augmenter.tile(0, 1, rng)
        moments = cv2.moments(tile)
        assert abs(complex(moments["m10"], moments["m01"]) / moments["m00"] - (63.5 + 63.5j) - shape[2]) < 0.5


def test_closing_an_eye_brings_the_lids_together_and_leaves_the_rest():
    face = Face(cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY), portrait_shape() + (160 + 120j), "")
    closed = with_closed_eyes(face, 0.95)
    assert np.abs(closed.shape[[37, 44]] - closed.shape[[41, 46]]).max() < 0.5
    changed = np.argwhere(closed.image != face.image) @ [1j, 1]
    assert (
        len(changed) > 50
        and np.abs(changed[:, None] - face.shape[list(IBUG.eyes[0] + IBUG.eyes[1])]).min(axis=1).max() < 12
    )


def test_leaves_are_the_ridge_solution():
    rng = np.random.default_rng(0)
    reached, targets = rng.integers(32, size=(500, 3), dtype=np.uint8), rng.standard_normal((500, 2), np.float32)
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
