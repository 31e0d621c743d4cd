import os
import sys

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import error, portrait_shape, run, scene, sway
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.models.model import load_model
from vidalign.refine.ensemble import Patch
from vidalign.refine.hog import describe, integrate


def test_an_edge_fills_one_direction_of_the_cells_that_it_crosses():
    tile = np.zeros((1, 128, 128), np.uint8)
    tile[:, :, 64:] = 200
    cells = describe(integrate(tile), np.zeros((1, 1), np.complex64), 8.0).reshape(3, 3, 8)
    assert (cells[:, 1, 0] > 0.5).all()
    cells[:, 1, 0] = 0
    assert cells.max() < 0.01


def test_refinement_moves_a_displaced_shape_towards_the_face_whatever_the_batch():
    model, truth = load_model(refine=True), portrait_shape() + (160 + 120j)
    patch = Patch.at(model.aligner(), Frame.of(cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY)), truth + 3)
    alone, many = model.ensemble.refine([patch]), model.ensemble.refine([patch] * 20)
    assert IBUG.error(alone[0], truth) < 0.75 * IBUG.error(truth + 3, truth)
    assert np.abs(many - alone).max() < 0.01


def test_refinement_changes_the_points_but_never_seeds_tracking(library):
    plain, refined = (
        vidalign.track_file(library / "videos/one.mp4", vidalign.Settings(refine, smooth=False)).landmarks
        for refine in (False, True)
    )
    assert np.array_equal(plain.confidence, refined.confidence)
    assert not np.array_equal(plain.points, refined.points)
    assert error(refined.points, sway(refined.frame)).max() < 4


@pytest.mark.parametrize("command", [("track", "videos", "--refine"), ("train", "videos", "--ensemble")])
def test_an_xgboost_that_cannot_load_is_named_with_the_way_out(work, command):
    (work / "libraries").mkdir()
    (work / "libraries/xgboost.py").write_text("raise ValueError('Library not loaded: @rpath/libomp.dylib')")
    path = os.pathsep.join([str(work / "libraries"), *sys.path])
    done = run(*command, "-o", "new", env=os.environ | {"PYTHONPATH": path})
    assert done.returncode == 2 and "brew install libomp" in done.stderr and "@rpath" in done.stderr
    assert "not valid" not in done.stderr and "Traceback" not in done.stderr
