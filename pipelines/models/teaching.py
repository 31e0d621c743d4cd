"""Labels photos that have no points with a first, rough model. Real profiles are many, and labelled ones few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.cascade import Cascade
from vidalign.align.starts import Spread
from vidalign.detect.detections import Detections
from vidalign.detect.entry import rough_shapes
from vidalign.detect.network import Network
from vidalign.geometry.arrays import Array, Grey, Shape, error_by_size, face_size
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG, five_points
from vidalign.training.data.augment import jitter
from vidalign.training.data.faces import FaceSet, LabelledFace, cut_out

SPREAD = Spread(starts=24, shift=16, scale=0.06, roll=0.1, finalists=3)
FITS = 8  # from nearby tiles, whose median is the label
# In percent of the face's size. A wrong fit is seldom steady. The detector's own points are rough on a profile.
MAX_SCATTER, MAX_DISAGREEMENT = 1.8, 18.0


class Teacher(NamedTuple):
    cascade: Cascade
    entry: Array
    detector: bytes


def taught(photos: Sequence[Grey], shapes: Array, names: Sequence[str]) -> FaceSet:
    """The photos that the teacher was sure of, model-labelled."""
    faces = [
        LabelledFace(*cut_out(photo, shape, IBUG), name)
        for photo, shape, name in zip(photos, shapes, names, strict=True)
        if np.isfinite(shape).all()
    ]
    return FaceSet(faces, IBUG)


def label_photos(teacher: Teacher, photos: Sequence[Grey], rng: np.random.Generator) -> list[Array]:
    """The iBUG shape of each photo's main face; NaN where the teacher is not sure."""
    aligner, detector = Aligner(teacher.cascade, IBUG), Network(teacher.detector)
    shapes = np.full((len(photos), IBUG.points), np.nan, np.complex64)
    for number, photo in enumerate(photos):
        frame = Frame.of(photo)
        found = detector.detect(frame, min(photo.shape) / 5, 0.5)
        if len(found.scores):
            main = found.take([int(np.argmax(found.sizes * found.scores))])
            shapes[number] = _steady_shape(aligner, frame, main, rough_shapes(main, teacher.entry)[0], rng)
    return [shapes]


def _steady_shape(aligner: Aligner, frame: Frame, found: Detections, rough: Shape, rng: np.random.Generator) -> Shape:
    first = aligner.follow(frame, aligner.initialize(frame, rough, SPREAD, rng).shape)
    fits = []
    for number in range(FITS):
        nudge, step = jitter(rng, 0.4)
        seed = (first.shape - first.shift) * nudge + first.shift + first.scale_rotation * step
        if number % 2:
            fits.append(IBUG.mirrored(aligner.follow(frame.mirrored(), IBUG.mirrored(seed)).shape))
        else:
            fits.append(aligner.follow(frame, seed).shape)
    shape = np.median(np.real(fits), axis=0) + 1j * np.median(np.imag(fits), axis=0)
    scatter = error_by_size(np.array(fits), shape).mean()
    disagreement = 100 * np.abs(five_points(shape) - found.points[0]).mean() / face_size(shape)
    return shape if scatter < MAX_SCATTER and disagreement < MAX_DISAGREEMENT else shape * np.nan
