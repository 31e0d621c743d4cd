"""A model's errors on annotated faces, found by its own detector as `vidalign align` finds them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vidalign.align.aligner import Fit
from vidalign.errors import UsageError, writing_to
from vidalign.files import replacing
from vidalign.geometry.arrays import Array, Shape, Shapes, bounds, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import Markup
from vidalign.models.model import Model
from vidalign.models.photo import align_photo
from vidalign.training.data.faces import FaceSet

FAILURE = 10.0  # percent of the outer eye-corner distance


@dataclass(frozen=True)
class Scores:
    markup: Markup
    truth: Shapes  # NaN where a point is not labelled; errors are means over the others
    shapes: Shapes  # NaN where the face was not found
    confidence: Array

    @property
    def found(self) -> Array:
        return ~np.isnan(self.shapes[:, 0])

    @property
    def errors(self) -> Array:
        """Infinite where the face was not found."""
        return np.nan_to_num(self.markup.error(self.shapes, self._whole_truth) / self._labelled_share, nan=np.inf)

    @property
    def errors_by_size(self) -> Array:
        """NaN where the face was not found."""
        return error_by_size(self.shapes, self._whole_truth) / self._labelled_share

    @property
    def _whole_truth(self) -> Shapes:
        """With the model's own points for those that are not labelled, so that the units of error have a value."""
        return np.where(np.isnan(self.truth), self.shapes, self.truth)

    @property
    def _labelled_share(self) -> Array:
        return np.isfinite(self.truth).mean(axis=1)

    def summary(self) -> dict[str, Any]:
        """Means are over the faces found. A missed face counts as a failure, and against the area under the curve."""
        errors, truth = self.errors[self.found], self._whole_truth[self.found]
        by_size, by_pupils = self.errors_by_size[self.found], np.zeros(0)
        if self.markup.eyes:
            by_pupils = errors * self.markup.eye_distance(truth) / self.markup.pupil_distance(truth)
        return {
            "faces": len(self.truth),
            "found": float(self.found.mean()),
            "mean_error": float(errors.mean()) if len(errors) else None,
            "mean_error_by_pupils": float(np.mean(by_pupils)) if len(by_pupils) else None,
            "mean_error_by_size": float(by_size.mean()) if len(by_size) else None,
            "failure_rate": float((self.errors > FAILURE).mean()),
            "auc": float(np.clip(1 - self.errors / FAILURE, 0, 1).mean()),
        }

    def by_point(self) -> Array:
        truth = self._whole_truth[self.found]
        errors = 100 * np.abs(self.shapes[self.found] - truth) / self.markup.eye_distance(truth)[:, None]
        return errors.sum(axis=0) / np.maximum(1, np.isfinite(self.truth[self.found]).sum(axis=0))


def score_faces(model: Model, faces: FaceSet) -> Scores:
    shapes, confidence = np.full_like(faces.shapes, np.nan), np.zeros(len(faces))
    for index, face in enumerate(faces.faces):
        fits = align_photo(model, Frame.of(face.image))
        nearest: Fit | None = min(fits, key=lambda fit: np.nanmean(abs(fit.shape - face.shape)), default=None)
        if nearest is not None and is_on(nearest.shape, np.where(np.isnan(face.shape), nearest.shape, face.shape)):
            shapes[index], confidence[index] = nearest.shape, nearest.confidence
    return Scores(model.markup, faces.shapes, shapes, confidence)


def is_on(shape: Shape, truth: Shape) -> bool:
    """Whether a shape belongs to this face, rather than to another in the photo."""
    return bool(abs(shape.mean() - truth.mean()) < 0.35 * bounds(truth)[2:].max())


def plot_scores(scores: Scores, path: Path) -> None:
    """The cumulative error curve beside the error of each landmark."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise UsageError("a plot needs the `train` extra: pip install '.[train]' in vidalign's folder") from error
    figure = Figure(figsize=(11, 4), layout="constrained")
    if path.suffix[1:].lower() not in ("png", "svg", "pdf", "jpg"):
        raise UsageError(f"{path}: a plot's name must end in .png, .svg, .pdf or .jpg")
    curve, points = figure.subplots(1, 2, width_ratios=(2, 3))
    limits = np.linspace(0, 1.5 * FAILURE, 151)
    curve.plot(limits, (scores.errors[:, None] <= limits).mean(axis=0))
    curve.set(xlabel="error, % of the eye-corner distance", ylabel="share of faces", ylim=(0, 1), xlim=(0, limits[-1]))
    curve.grid()
    points.bar(range(scores.markup.points), scores.by_point())
    points.set(xlabel="landmark", ylabel="mean error, %")
    with writing_to(path), replacing(path) as partial:
        figure.savefig(partial)
