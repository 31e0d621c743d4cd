"""Labels the real profiles, on which the teacher fails, with a small model that has learnt from the turned faces."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pipelines.models.teaching import Teacher
from vidalign.align.aligner import Aligner, Fit
from vidalign.detect.entry import rough_shapes
from vidalign.detect.network import Network
from vidalign.geometry.arrays import Array, Grey, Shape, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG

MIN_SCORE, MIN_CONFIDENCE = 0.1, 0.9
MAX_DISAGREEMENT = 2.4  # between a fit and the one in a mirror, in percent of the face's size
# A detector that has seen no real profile may take the whole head for the face, or the ear. So fits start all around
# its place: at these scales, and this many tile pixels away.
SCALES, STEPS_ACROSS, STEPS_DOWN = (0.65, 0.9), (-44, -22, 0, 22, 44), (-12, 8)
FINALISTS = 3


def label_profiles(student: Teacher, photos: Sequence[Grey], _: np.random.Generator) -> list[Array]:
    """The iBUG shape of each photo's main face; NaN unless the student is confident, and agrees with itself."""
    aligner, detector = Aligner(student.cascade, IBUG), Network(student.detector)
    shapes = np.full((len(photos), IBUG.points), np.nan, np.complex64)
    for number, photo in enumerate(photos):
        frame = Frame.of(photo)
        found = detector.detect(frame, min(photo.shape) / 5, MIN_SCORE)
        if not len(found.scores):
            continue
        fit = _best_fit(aligner, frame, rough_shapes(found, student.entry)[np.argmax(found.sizes * found.scores)])
        mirrored = IBUG.mirrored(aligner.follow(frame.mirrored(), IBUG.mirrored(fit.shape)).shape)
        disagreement = error_by_size(aligner.follow(frame, fit.shape).shape, mirrored)
        if fit.confidence >= MIN_CONFIDENCE and disagreement < MAX_DISAGREEMENT:
            shapes[number] = fit.shape
    return [shapes]


def _best_fit(aligner: Aligner, frame: Frame, rough: Shape) -> Fit:
    def settled(seed: Shape) -> Fit:
        return aligner.follow(frame, aligner.follow(frame, seed).shape)

    fits = [settled(rough)]
    if fits[0].confidence < MIN_CONFIDENCE:
        scale_rotation, shift = aligner.pose(rough)
        for scale, across, down in product(SCALES, STEPS_ACROSS, STEPS_DOWN):
            fits.append(settled((aligner.cascade.mean * scale + complex(across, down)) * abs(scale_rotation) + shift))
    finalists = sorted(fits, key=lambda fit: -fit.presence)[:FINALISTS]
    best = max((settled(fit.shape) for fit in finalists), key=lambda fit: fit.confidence)
    return aligner.polish(frame, best.shape)
