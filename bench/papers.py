"""Repeats the experiments of the two papers. Models are trained on first use, with checkpoints in bench/.cache.

`python -m bench.papers forests` and `python -m bench.papers ensemble` print figures for docs/figures.md.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from bench import peers
from bench.common import CACHE, DATA, PROJECT, main, percent, table
from vidalign.align.aligner import Aligner
from vidalign.align.cascade import Cascade
from vidalign.align.forests import Forests
from vidalign.align.planes import tile_of
from vidalign.align.starts import Spread, closest_pair, scatter
from vidalign.align.tile import cut
from vidalign.align.views import Views
from vidalign.geometry.arrays import Array, Shape, Shapes, bounds, overlaps
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.models.model import load_model
from vidalign.refine.ensemble import Ensemble, Patch
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.annotations import Annotation, read_annotations
from vidalign.training.data.faces import FaceSet, load_faces
from vidalign.training.ensemble.trainer import train_ensemble
from vidalign.training.evaluation import Scores, plot_scores
from vidalign.training.recipes import PAPER, WITH_GABOR, EnsembleRecipe, PaperRecipe
from vidalign.training.starts import runner
from vidalign.training.train import train_cascade

POINTS_66 = [point for point in range(68) if point not in (60, 64)]
POINTS_49 = POINTS_66[17:]
SETS = "lfpw", "helen"
STARTS = Spread(starts=100, shift=8, scale=0.03, roll=0.08, finalists=5)
BLIND = STARTS._replace(starts=15)  # 100 through a tenth of the stages and 5 through the rest cost 14.5 whole runs


@cache
def faces_of(*names: str) -> FaceSet:
    return load_faces(read_annotations([DATA / "faces/300w/train" / name for name in names]), IBUG)


@cache
def photos(name: str, part: str = "common") -> tuple[list[Annotation], list[Frame], Shapes]:
    faces = read_annotations([DATA / "faces/300w" / part / name])
    return faces, [Frame.of(cv2.imread(str(face.photo), 0)) for face in faces], np.array([face.shape for face in faces])


@cache
def cascade(recipe: PaperRecipe) -> Cascade:
    return train_cascade(faces_of("lfpw", "helen", "helen_lowres"), recipe, Checkpoints(CACHE / "paper", 0))


def shortened(whole: Cascade, stages: int) -> Cascade:
    joined = Forests.joined([whole.early, whole.late.frontal])
    late = Views.single(joined.part(stages // 10, stages), IBUG.points)
    return whole._replace(early=joined.part(0, stages // 10), late=late)


def run_blindly(aligner: Aligner, frame: Frame, around: Shape, spread: Spread, rng: np.random.Generator) -> Shapes:
    """Every start through every stage: what intelligent initialization is measured against."""
    model, (scale_rotation, shift) = aligner.cascade, aligner.pose(around)
    shapes, tile = scatter(model.pool, spread, rng), tile_of(cut(frame, scale_rotation, shift))
    for stages in model.early, model.late.frontal:
        runner([stages], model.reference)(*tile, shapes)
    return shapes * scale_rotation + shift


def _our_boxes(faces: list[Annotation], frames: list[Frame]) -> list[Array]:
    return [load_model().detector.detect(frame, 48, 0.5).boxes for frame in frames]


def _viola_jones_boxes(faces: list[Annotation], frames: list[Frame]) -> list[Array]:
    return peers.remembered("viola_jones", [face.photo for face in faces])


def _true_boxes(faces: list[Annotation], frames: list[Frame]) -> list[Array]:
    return [bounds(face.shape)[None] for face in faces]


def _matched(detector: Callable, name: str, part: str) -> tuple[Array, Array, Array]:
    """The centre and size of the box on each face, NaN where there is none; and the faces' true boxes."""
    faces, frames, truth = photos(name, part)
    boxes = np.full((len(faces), 4), np.nan)
    for index, found in enumerate(detector(faces, frames)):
        overlap = overlaps(bounds(truth[index])[None], found.reshape(-1, 4))[0]
        if overlap.max(initial=0) > 0.35:
            boxes[index] = found[overlap.argmax()]
    return (
        boxes[:, 0] + boxes[:, 2] / 2 + 1j * (boxes[:, 1] + boxes[:, 3] / 2),
        np.sqrt(boxes[:, 2] * boxes[:, 3]),
        truth,
    )


def placed(mean: Shape, detector: Callable, name: str) -> Shapes:
    """The upright mean shape in each box, by one rule for each detector, taken from LFPW's training photos."""
    centres, sizes, truth = _matched(detector, "lfpw", "train")
    scale = np.nanmedian(np.abs(truth - truth.mean(axis=1, keepdims=True)).mean(axis=1) / np.abs(mean).mean() / sizes)
    drop = np.nanmedian((truth.mean(axis=1) - centres).imag / sizes)
    centres, sizes, _ = _matched(detector, name, "common")
    return (centres[:, None] + sizes[:, None] * (scale * mean + 1j * drop)).astype(np.complex64)


def run(
    model: Cascade, name: str, detector: Callable = _true_boxes, blind: Spread | None = None
) -> tuple[Shapes, float]:
    """The shapes, NaN where there is no box, and faces a CPU second."""
    aligner, rng, starts = Aligner(model, IBUG), np.random.default_rng(0), placed(model.mean, detector, name)
    aligner.initialize(photos(name)[1][0], photos(name)[2][0], STARTS, rng)
    started, boxed = time.process_time(), np.flatnonzero(~np.isnan(starts[:, 0]))
    for index in boxed:
        frame, start = photos(name)[1][index], starts[index]
        if blind:
            starts[index] = closest_pair(run_blindly(aligner, frame, start, blind, rng)).mean(axis=0)
        else:
            starts[index] = aligner.initialize(frame, start, STARTS, rng).shape
    return starts, len(boxed) / (time.process_time() - started)


def scored(shapes: Shapes, name: str, points: list[int] | slice = slice(None)) -> str:
    """Mean error by pupil distance, and the share over 10 %."""
    truth = photos(name)[2]
    errors = 100 * np.abs(shapes - truth)[:, points].mean(axis=1) / IBUG.pupil_distance(truth)
    errors = errors[~np.isnan(errors)]
    return f"{errors.mean():.2f}, {percent((errors > 10).mean())}"


def forests() -> None:
    """Cascade of forests. Each cell is the mean error by pupil distance, and the share of faces over 10 %."""
    whole = cascade(PaperRecipe())

    def row(label: str, model: Cascade, **how: object) -> list[str]:
        runs = [run(model, name, **how) for name in SETS]
        return [
            label,
            *(scored(shapes, name) for (shapes, _), name in zip(runs, SETS, strict=True)),
            f"{runs[1][1]:.0f}",
        ]

    header = ["LFPW", "HELEN", "Faces a second"]
    found = {name: run(whole, name)[0] for name in SETS}
    table(
        ["Points", *header[:2]],
        [[len(p), *(scored(found[name], name, p) for name in SETS)] for p in (POINTS_66, POINTS_49)],
    )
    table(["Stages", *header], (row(str(stages), shortened(whole, stages)) for stages in (50, 100, 200, 300, 400, 500)))
    ways = {"Intelligent: 100, then 5": None, "Blind: 15": BLIND, "Blind: 5": BLIND._replace(starts=5)}
    table(["Starts", *header], (row(label, whole, blind=blind) for label, blind in ways.items()))
    channels = {"Grey": PaperRecipe(stages=100, views=4), "Grey, 32 Gabor, 2 gradient": replace(WITH_GABOR, stages=100)}
    table(["Channels, 100 stages", *header], (row(label, cascade(recipe)) for label, recipe in channels.items()))
    rows = []
    for label, detector in {
        "True": _true_boxes,
        "Our detector's": _our_boxes,
        "Viola-Jones": _viola_jones_boxes,
    }.items():
        boxed = np.concatenate([~np.isnan(placed(whole.mean, detector, name)[:, 0]) for name in SETS]).mean()
        rows.append([*row(label, whole, detector=detector)[:-1], percent(boxed)])
    table(["Boxes", *header[:2], "Faces with a box"], rows)


def ensemble() -> None:
    """Ensemble of regressions, trained on LFPW, from the mean shape in Viola-Jones boxes, on HELEN."""
    training, validation = faces_of("lfpw").split(6)
    model = load_model().cascade
    model = model._replace(mean=training.mean_shape(), late=Views.single(model.late.frontal, IBUG.points))
    recipe = EnsembleRecipe(pool=12, bank=20_000, subset=6000, penalty=0.002, cells=(14, 11, 8, 6, 5), from_mean=True)
    parts = train_ensemble(training, validation, model, PAPER, recipe, Checkpoints(CACHE / "ensemble", 0))
    aligner, starts = Aligner(model, IBUG), placed(model.mean, _viola_jones_boxes, "helen")
    _, frames, truth = photos("helen")
    boxed = np.flatnonzero(~np.isnan(starts[:, 0]))
    *cascades, fused = Ensemble(*parts).predictions(
        [Patch.at(aligner, frames[index], starts[index]) for index in boxed]
    )
    limits, rows = (3, 4, 5, 6, 8, 10), []
    for label, shapes in {
        "One cascade": cascades[0],
        "Mean of three": np.mean(cascades, axis=0),
        "GBRT fusion": fused,
    }.items():
        errors = IBUG.error(shapes, truth[boxed])
        rows.append([label, errors.mean(), *(percent((errors <= limit).mean()) for limit in limits)])
    table([f"{len(boxed)} faces", "Mean error", *(f"Under {limit} %" for limit in limits)], rows)
    plot_scores(Scores(IBUG, truth[boxed], fused, np.ones(len(boxed))), PROJECT / "docs/ensemble_helen.png")


if __name__ == "__main__":
    main(forests, ensemble)
