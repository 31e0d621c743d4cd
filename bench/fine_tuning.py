"""What `train --from` learns from 100 corrected faces, and what it keeps: python -m bench.fine_tuning [PART...]"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.common import DATA, main, percent, table
from pipelines.models.data import corpus
from vidalign.geometry.arrays import Shapes
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import ModelFolder
from vidalign.models.model import load_model
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import FaceSet, load_faces
from vidalign.training.evaluation import Scores, score_faces
from vidalign.training.fine_tuning.tuning import fine_tune
from vidalign.training.recipes import Plan

FACES = 100
BROWS = list(range(17, 27))
RISE = 0.06  # of the distance between the outer eye corners


def brows() -> None:
    """brows raised on 100 faces of 300-W's training set; measured on 300-W common, and AFLW2000 past 60 degrees"""
    faces = load_faces(read_annotations([DATA / "faces/300w/train/lfpw"])[:FACES], IBUG)
    strangers = load_faces(read_annotations([DATA / "faces/300w/common"]), IBUG)
    aflw = corpus.AFLW2000.read(DATA)
    profiles, model = aflw.faces.where(np.abs(aflw.yaws) > 60), load_model()
    before, profiles_before = score_faces(model, strangers), score_faces(model, profiles)
    rows = []
    for name, shapes in ("the model's", score_faces(model, faces).shapes), ("300-W's", faces.shapes):
        raised = [face._replace(shape=shape) for face, shape in zip(faces.faces, _raised(shapes), strict=True)]
        corrected = replace(faces, faces=raised).where(np.isfinite(shapes).all(axis=1))
        seconds, (after, profiles_after) = _tuned_scores("research", corrected, strangers, profiles)
        moves = ((after.shapes - before.shapes) / (before.truth[:, [45]] - before.truth[:, [36]]))[before.found]
        rows.append(
            [
                name,
                percent(-moves[:, BROWS].imag.mean() / RISE),
                f"{100 * np.abs(np.delete(moves, BROWS, axis=1)).mean():.2f} %",
                f"{before.found.sum()} to {after.found.sum()}",
                f"{profiles_before.found.sum()} to {profiles_after.found.sum()}",
                seconds,
            ]
        )
    table(["Points before the rise", "Rise followed", "Others move", "Faces found", "Profiles found", "CPU s"], rows)


def wflw() -> None:
    """`open`, fine-tuned on WFLW's human points; measured on a third of WFLW's photos that it did not see"""
    pool, strangers = corpus.WFLW.read(DATA).split(3)
    rows = [_error_row("none", score_faces(load_model("open"), strangers))]
    order = np.random.default_rng(0).permutation(len(pool))
    for count in 25, FACES, len(pool):
        _, (scores,) = _tuned_scores("open", pool.where(order < count), strangers)
        rows.append(_error_row(str(count), scores))
    table(["Corrected faces", f"Found, of {len(strangers)}", "Error by eye corners", "By face size"], rows)


def _raised(shapes: Shapes) -> Shapes:
    raised = shapes.copy()
    raised[:, BROWS] -= 1j * RISE * (shapes[:, [45]] - shapes[:, [36]])
    return raised


def _tuned_scores(base: str, corrected: FaceSet, *tests: FaceSet) -> tuple[float, list[Scores]]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        fine_tune(ModelFolder.open(base), corrected, Path(folder), Plan())
        return time.process_time() - started, [score_faces(load_model(folder), faces) for faces in tests]


def _error_row(name: str, scores: Scores) -> list[object]:
    summary = scores.summary()
    return [name, scores.found.sum(), summary["mean_error"], summary["mean_error_by_size"]]


if __name__ == "__main__":
    main(brows, wflw)
