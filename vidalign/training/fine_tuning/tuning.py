"""From a model and corrected faces to a new model folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vidalign.errors import UsageError, writing_to
from vidalign.geometry.arrays import Array, Shapes, face_size, similarity
from vidalign.geometry.frame import Frame
from vidalign.models import folder
from vidalign.models.correction import Correction, pack_correction
from vidalign.models.folder import ModelFolder
from vidalign.models.model import Model, load_model
from vidalign.models.packing import pack_aligner
from vidalign.models.photo import align_near
from vidalign.training.data.faces import FaceSet
from vidalign.training.evaluation import Scores
from vidalign.training.fine_tuning.comparison import Comparison, folds_by_video
from vidalign.training.fine_tuning.regression import fit_correction
from vidalign.training.recipes import Plan
from vidalign.training.saving import describe_training, save_model
from vidalign.training.train import check_destination

FEWEST_FACES = 10
FLEXIBILITIES = 0.0, 0.25, 1.0, 4.0, 16.0
NEAR_BEST = 1.01  # The stiffest correction whose error is within this of the best disturbs unseen faces least.
MOST_SHIFT = 4.0  # of a typical face as a whole, in percent of its size; labels by other rules give under 2


def fine_tune(base: ModelFolder, faces: FaceSet, out: Path, plan: Plan) -> Comparison:
    """Write `base` with a correction that has learnt from all the faces. Cross-validation says what that gains."""
    videos = [face.photo for face in faces.faces]
    if len(faces) < FEWEST_FACES:
        raise UsageError(f"fine-tuning needs at least {FEWEST_FACES} faces, and the data has {len(faces)}")
    if len(set(videos)) < 2:
        raise UsageError("the faces come from one photo, so none can be kept out for validation")
    check_destination(out)
    model, truth = load_model(base.path), faces.shapes
    files, shapes = _files_of(base, model), _uncorrected_fits(model, faces)
    start = model.correction or Correction.none(model.cascade.mean, model.cascade.pool)
    _require_points_on_faces(start.applied(shapes), truth)

    def errors(reported: Shapes) -> Array:
        return Scores(model.markup, truth, reported, np.ones(len(faces))).errors_by_size

    def errors_when_kept_out(flexibility: float) -> Array:
        reported, folds = np.empty_like(shapes), folds_by_video(videos)
        for is_kept_out in (folds == fold for fold in np.unique(folds)):
            learnt = fit_correction(start, shapes[~is_kept_out], truth[~is_kept_out], model.markup, flexibility)
            reported[is_kept_out] = learnt.applied(shapes[is_kept_out])
        return errors(reported)

    trials = {flexibility: errors_when_kept_out(flexibility) for flexibility in FLEXIBILITIES}
    least = min(trial.mean() for trial in trials.values())
    flexibility = min(tried for tried, trial in trials.items() if trial.mean() <= NEAR_BEST * least)
    comparison = Comparison(np.array(videos), errors(start.applied(shapes)), trials[flexibility])
    files[folder.CORRECTION] = pack_correction(fit_correction(start, shapes, truth, model.markup, flexibility))

    plan = plan.borrowing(base)
    settings = {"fine_tuned_from": base.identity, "flexibility": flexibility}
    record = {
        "training": describe_training(plan, faces, faces) | {"settings": settings},
        "validation": {
            name: {"faces": len(faces), "found": None, "mean_error_by_size": float(values.mean())}
            for name, values in (("before", comparison.before), ("after", comparison.after))
        },
    }
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        save_model(out, replace(plan, name="tuned"), model.markup, files, record)
    return comparison


def _uncorrected_fits(model: Model, faces: FaceSet) -> Shapes:
    """Each is sought where it is labelled, so that faces which the detector misses count too."""
    aligner, mean, shapes = model.aligner(), model.cascade.mean, []
    for face in faces.faces:
        is_labelled = np.isfinite(face.shape)
        scale_rotation, shift = similarity(mean[is_labelled], face.shape[is_labelled])
        shapes.append(align_near(model, aligner, Frame.of(face.image), scale_rotation * mean + shift).shape)
    return np.array(shapes, np.complex64)


def _require_points_on_faces(shapes: Shapes, truth: Shapes) -> None:
    """A correction would learn to move every face off its place, and seem far better for it."""
    misses = truth - shapes
    shifts = np.hypot(np.nanmedian(misses.real, axis=1), np.nanmedian(misses.imag, axis=1))
    shift = np.median(100 * shifts / face_size(shapes))
    if shift > MOST_SHIFT:
        raise UsageError(
            f"the points do not lie on the faces: a typical face is {shift:.0f} % of its size off, as a whole. "
            "Were the pictures resized or cropped after they were labelled? Give the pictures that were labelled"
        )


def _files_of(base: ModelFolder, model: Model) -> dict[str, bytes]:
    """In today's format, and with those that a folder of format 1 borrows."""
    names = {*base.checksums, folder.DETECTOR, *[folder.HEAD_POSE] * base.is_ibug}
    files = {name: base.read(name) for name in names if Path(name).name == name}  # A manifest may name any path.
    if base.version == 1:
        files[folder.ALIGNER] = pack_aligner(model.cascade, model.entry, model.appearance)
    return files
