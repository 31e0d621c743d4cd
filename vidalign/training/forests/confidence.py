"""Trains the forest that gives confidence and presence, on real misfits, drifted shapes and things that are no face."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.cascade import Cascade
from vidalign.align.forests import scale_rotation_of
from vidalign.align.planes import tile_of
from vidalign.align.tile import FACE, cut
from vidalign.geometry.arrays import Array, Grey, Shape, Shapes, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.training.data.augment import CENTRE, Augmenter
from vidalign.training.data.faces import FaceSet
from vidalign.training.forests.classifier import Example, pixels_around, train_classifier

MAX_GOOD_ERROR = 6.0  # percent of the face's size; on a frontal face, about 10 % of the eye-corner distance
MAX_PRESENT_ERROR = 9.0  # tile pixels, up to which a shape still lies on its face
MAX_COVERED = 0.8  # share of its points, from which what is seen is the cover and no face
TREES = 240
MISPLACEMENTS = 0.5, 0.5, 1, 1, 2, 3, 4


class Background(NamedTuple):
    """A picture without an upright face."""

    image: Grey
    false_detections: Shapes  # the rough shapes at the places in it that most resemble one


def train_confidence(
    cascade: Cascade,
    training: FaceSet,
    validation: FaceSet,
    backgrounds: Sequence[Background],
    samples: int,
    rng: np.random.Generator,
) -> list[Array]:
    """The forest's arrays, then its bias. One background in ten is kept for calibration."""
    aligner, points = Aligner(cascade, training.markup), len(cascade.mean)
    seen = [background for number, background in enumerate(backgrounds) if number % 10]
    examples = _examples(aligner, training, seen, 1.3, rng)
    held_out = _examples(aligner, validation, backgrounds[::10], 0.7, rng)
    pixels = pixels_around(np.arange(max(68, points)) % points, near=6, far=16, rng=rng)
    trees, bias = train_classifier(examples, held_out, pixels, cascade.mean, TREES, samples, rng)
    return [*trees, bias]


def _examples(
    aligner: Aligner, faces: FaceSet, backgrounds: Sequence[Background], harshness: float, rng: np.random.Generator
) -> Iterator[Example]:
    mean = aligner.cascade.mean
    augmenter = Augmenter(faces, mean, harshness)
    while True:
        truth = None
        if rng.random() < 0.7:
            variation = augmenter.variation(augmenter.choose(rng), rng.choice(MISPLACEMENTS), rng)
            grey, truth = variation.tile, variation.shape if variation.covered().mean() < MAX_COVERED else None
        elif backgrounds and rng.random() < 0.75:
            grey = augmenter.degrade(_drifted(aligner, backgrounds[int(rng.integers(len(backgrounds)))], rng), rng)
        else:
            grey = augmenter.degrade(_drifted(aligner, _on_its_side(augmenter, mean, rng), rng), rng)
        shape = aligner.follow(Frame.of(grey), mean + CENTRE).shape - CENTRE
        yield Example(*tile_of(grey), shape, (False, False) if truth is None else _labels(shape, truth, mean))


def _labels(shape: Shape, truth: Shape, mean: Shape) -> tuple[bool, bool]:
    """Whether the fit is good, and whether it is on the face at all."""
    scale = abs(scale_rotation_of(mean, truth))
    return bool(error_by_size(shape, truth) < MAX_GOOD_ERROR), np.abs(shape - truth).mean() < MAX_PRESENT_ERROR * scale


def _on_its_side(augmenter: Augmenter, mean: Shape, rng: np.random.Generator) -> Background:
    """A face that is sideways or upside down, where an upright shape is wrong."""
    tile, _ = augmenter.tile(augmenter.choose(rng), 1, rng)
    return Background(np.rot90(tile, int(rng.integers(1, 4))), (mean + CENTRE)[None])


def _drifted(aligner: Aligner, background: Background, rng: np.random.Generator) -> Grey:
    """The tile where a lost shape settles, when it seeds itself a few times."""
    frame, starts = Frame.of(background.image), background.false_detections
    height, width = frame.luma.shape
    if len(starts) and rng.random() < 0.6:
        shape = starts[rng.integers(len(starts))] + complex(*rng.normal(0, 2, 2))
    else:
        size = np.exp(rng.uniform(np.log(0.1), np.log(0.8))) * min(height, width)
        place = complex(rng.uniform(0.1, 0.9) * width, rng.uniform(0.1, 0.9) * height)
        shape = aligner.cascade.mean * complex(size / FACE * np.exp(1j * rng.normal(0, 0.3))) + place
    for _ in range(rng.integers(3)):
        shape = aligner.follow(frame, shape).shape
    return cut(frame, *aligner.pose(shape))
