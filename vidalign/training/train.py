"""From annotated faces to a model folder."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from vidalign.align.appearance import Appearance
from vidalign.align.cascade import Cascade
from vidalign.align.forests import Classifier, Forests
from vidalign.align.views import Views
from vidalign.align.visibility import PARTS
from vidalign.detect.entry import rough_shapes
from vidalign.detect.network import Network
from vidalign.errors import UsageError, writing_to
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import Markup
from vidalign.measures import MODEL_PARTS
from vidalign.models import folder
from vidalign.models.model import Model, load_model, model_from_files
from vidalign.models.packing import pack_aligner, pack_ensemble
from vidalign.settings import BuiltIn
from vidalign.training.appearance import train_appearance
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.blinks import with_blinks
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.mouths import with_open_jaws
from vidalign.training.entry import train_entry
from vidalign.training.forests.confidence import Background, train_confidence
from vidalign.training.forests.paper import train_paper_stages
from vidalign.training.forests.views import ForestsRecipe, asymmetry_axis, frontal_faces, train_forests
from vidalign.training.forests.visibility import train_visibility
from vidalign.training.recipes import PaperRecipe, Plan
from vidalign.training.saving import describe_training, save_model, validation_scores

WORK = ".training"
VALIDATION_PARTS = 10  # one photo in ten is kept out
FEWEST_FACES = 20


class Trained(NamedTuple):
    cascade: Cascade
    files: dict[str, bytes]


def split_for_validation(faces: FaceSet) -> tuple[FaceSet, FaceSet]:
    if len(faces) < FEWEST_FACES:
        raise UsageError(f"training needs at least {FEWEST_FACES} faces, and the data has {len(faces)}")
    for part in range(VALIDATION_PARTS):
        training, validation = faces.split(VALIDATION_PARTS, part)
        if 0 < len(validation) < len(faces) / 2:
            return training, validation
    raise UsageError("the faces come from too few photos to keep some out for validation")


def train_model(faces: FaceSet, out: Path, plan: Plan) -> dict[str, Any]:
    """Train, or go on with a run that was stopped, and give the model's manifest.

    The folder gets copies of the open model's detector, scanner and tracker's weights. For iBUG's points, it also
    gets that model's pose map and measures' parts.
    """
    training, validation = split_for_validation(faces)
    check_destination(out)
    base = folder.ModelFolder.open(BuiltIn.OPEN)
    plan = plan.borrowing(base)
    with writing_to(out):
        (out / WORK).mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(out / WORK / "lock", timeout=0):
                checkpoints = Checkpoints(out / WORK, plan.seed)
                detector, far_eye = base.read(folder.DETECTOR), load_model(base.path).cascade.far_eye
                files = train_parts(training, validation, detector, far_eye, plan, checkpoints).files
                files |= {file: base.read(file) for file in (folder.SCANNER, folder.TRACKER)}
                if faces.markup.is_ibug:
                    files[folder.HEAD_POSE] = base.read(folder.HEAD_POSE)
                    files |= {part: base.read(part) for part in MODEL_PARTS if part in base.checksums}
                record = {
                    "training": describe_training(plan, training, validation),
                    "validation": validation_scores(load_trained(files, faces.markup), validation),
                }
                manifest = save_model(out, plan, faces.markup, files, record)
        except Timeout as error:
            raise UsageError(f"{out}: another run is training into it") from error
        shutil.rmtree(out / WORK)
    return manifest


def load_trained(files: dict[str, bytes], markup: Markup) -> Model:
    """The model as it will be read from these files, with its ensemble if it has one."""
    return model_from_files(files.__getitem__, files, markup, folder.VERSION, refine=True)


def check_destination(out: Path) -> None:
    if (out / folder.MANIFEST).exists():
        raise UsageError(f"{out}: holds a model already, which results may depend on; choose another -o, or delete it")
    if out.exists() and (not out.is_dir() or (any(out.iterdir()) and not (out / WORK).is_dir())):
        raise UsageError(f"{out}: is not an empty folder; choose another -o")


def train_parts(
    training: FaceSet, validation: FaceSet, detector: bytes, far_eye: Array, plan: Plan, checkpoints: Checkpoints
) -> Trained:
    """The aligner's file, the detector's, and those of the plan's ensemble. `far_eye` is as in `Cascade`."""
    training, validation = (replace(faces, backgrounds=plan.backgrounds) for faces in (training, validation))
    forests, varied = plan.recipe.forests, with_blinks(with_open_jaws(training))
    cascade = train_cascade(training if isinstance(forests, PaperRecipe) else varied, forests, checkpoints)
    cascade = cascade._replace(far_eye=far_eye)

    (entry,) = checkpoints.step("entry", train_entry, training, detector)
    samples, backgrounds = plan.recipe.classifier_samples, _backgrounds(plan.backgrounds, detector, entry)
    *trees, bias = checkpoints.step("confidence", train_confidence, cascade, varied, validation, backgrounds, samples)
    finished = cascade._replace(confidence_forest=Classifier(Forests(*trees), bias))
    if training.markup.is_ibug:
        *trees, bias = checkpoints.step("visibility", train_visibility, cascade, varied, validation, samples)
        finished = finished._replace(visibility_forest=Classifier(Forests(*trees), bias))

    appearance = Appearance(*checkpoints.step("appearance", train_appearance, training, cascade.mean))
    files = {folder.ALIGNER: pack_aligner(finished, entry, appearance), folder.DETECTOR: detector}
    if plan.ensemble is not None:
        from vidalign.training.ensemble.trainer import train_ensemble

        regressors, axes, fusion = train_ensemble(varied, validation, cascade, plan.recipe, plan.ensemble, checkpoints)
        files |= {folder.ENSEMBLE: pack_ensemble(regressors, axes), folder.FUSION: fusion}
    return Trained(finished, files)


def train_cascade(faces: FaceSet, recipe: ForestsRecipe | PaperRecipe, checkpoints: Checkpoints) -> Cascade:
    """One that places the points, and does not yet know how well."""
    axis = asymmetry_axis(faces)
    mean = frontal_faces(faces, axis, faces.mean_shape()).mean_shape()
    pool = faces.pool(mean, checkpoints.rng("pool"))
    if isinstance(recipe, PaperRecipe):
        early, stages = train_paper_stages(faces, mean, pool, recipe, checkpoints)
        reference, late = np.zeros_like(mean), Views.single(stages, len(mean))
    else:
        early, late = train_forests(faces, mean, pool, axis, recipe, checkpoints)
        reference = mean
    unknowing = Classifier.unknowing(2), Classifier.unknowing(len(PARTS))
    return Cascade(mean, reference, pool, early, late, *unknowing, far_eye=np.array([np.inf, 1], np.float32))


def _backgrounds(images: Sequence[Grey], detector: bytes, entry: Array) -> list[Background]:
    network = Network(detector)
    return [Background(image, rough_shapes(network.detect(Frame.of(image), 24, 0.1), entry)[:4]) for image in images]
