"""Finds and aligns the faces of one picture."""

import numpy as np

from vidalign.align.aligner import Aligner, Fit
from vidalign.align.starts import Spread
from vidalign.arrays import Shape, bounds, overlaps
from vidalign.detect.entry import rough_shapes
from vidalign.frame import Frame
from vidalign.models.model import Model
from vidalign.refine.ensemble import Patch
from vidalign.settings import smallest_face

MIN_SCORE = 0.3  # the detector's score from which a place is aligned
MIN_EVIDENCE = 0.75  # that score plus half the fit's presence, from which it is reported
CLOSER = 1.5  # a photo is looked at once, so at a finer scale than a video's frames
SPREAD = Spread(starts=32, shift=7, scale=0.06, roll=0.1)
# The detector's points may be far off on a profile, so a fit under this confidence is sought again more widely.
MIN_CONFIDENCE_UNSEARCHED = 0.5
WIDE_SPREAD = Spread(starts=48, shift=28, scale=0.1, roll=0.15)


def align_photo(model: Model, frame: Frame, min_face: float | None = None) -> list[Fit]:
    """Every face, the largest first, in square coordinates."""
    aligner = model.aligner()
    smallest = smallest_face(min_face, frame.geometry.width, frame.geometry.height)
    found = model.detector.detect(frame, smallest / CLOSER, MIN_SCORE)
    found = found.take(found.sizes >= 0.85 * smallest)
    fits: list[Fit] = []
    for rough, score in zip(rough_shapes(found, model.entry), found.scores, strict=True):
        fit = align_near(model, aligner, frame, rough)
        repeated = fits and overlaps(bounds(fit.shape)[None], bounds(np.array([f.shape for f in fits]))).max() > 0.5
        if score + fit.presence / 2 >= MIN_EVIDENCE and not repeated:
            fits.append(fit)
    fits = [fit._replace(shape=model.corrected(fit.shape[None])[0]) for fit in fits]
    return sorted(fits, key=lambda fit: -bounds(fit.shape)[2:].prod())


def align_near(model: Model, aligner: Aligner, frame: Frame, rough: Shape) -> Fit:
    def search(spread: Spread) -> Fit:
        return aligner.polish(frame, aligner.initialize(frame, rough, spread, np.random.default_rng(0)).shape)

    fit = search(SPREAD)
    if fit.confidence < MIN_CONFIDENCE_UNSEARCHED:
        wider = search(WIDE_SPREAD)
        if wider.confidence >= MIN_CONFIDENCE_UNSEARCHED:
            fit = wider
    if model.ensemble is None:
        return fit
    mirror = model.markup.mirrored
    patches = [Patch.at(aligner, frame, fit.shape), Patch.at(aligner, frame.mirrored(), mirror(fit.shape))]
    straight, flipped = model.ensemble.refine(patches)
    return aligner.assessed(frame, (straight + mirror(flipped)) / 2)
