"""Trains the forest that says whether the mouth and each eye of an iBUG face are uncovered."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.cascade import Cascade
from vidalign.align.planes import tile_of
from vidalign.align.views import asymmetry_of
from vidalign.align.visibility import PARTS, facing
from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Frame
from vidalign.training.data.augment import CENTRE, Augmenter, Variation
from vidalign.training.data.covers import CoverRates
from vidalign.training.data.faces import FaceSet
from vidalign.training.forests.classifier import Example, pixels_around, train_classifier

TREES = 240
ANCHORS = [*range(48, 68), 51, 57, 62, 66, 48, 54, 51, 57, 33, 8, *range(36, 48)]
# A part is in view with up to this share of its points covered, and hidden from that one. Between, either will do.
MAX_COVER_IN_VIEW, MIN_COVER_HIDDEN = 0.2, 0.5
# Covers are far more common here than in footage, but real ones are harder to see than these.
RATES = CoverRates(
    patch=0.02,
    hand=0.17,
    fingers=0.12,
    mask=0.09,
    thing=0.08,
    board=0.06,
    dark_glasses=0.04,
    frame_edge=0.01,
    skin=0.15,
)


def train_visibility(
    cascade: Cascade, training: FaceSet, validation: FaceSet, samples: int, rng: np.random.Generator
) -> list[Array]:
    """The forest's arrays, then its bias."""
    aligner = Aligner(cascade, training.markup)
    examples = _examples(aligner, training, rng)
    held_out = _examples(aligner, validation, rng)
    pixels = pixels_around(np.array(ANCHORS), near=6, far=14, rng=rng)
    trees, bias = train_classifier(examples, held_out, pixels, cascade.mean, TREES, samples, rng)
    return [*trees, bias]


def _examples(aligner: Aligner, faces: FaceSet, rng: np.random.Generator) -> Iterator[Example]:
    cascade = aligner.cascade
    # Exact points matter little here, and many different mouths and eyes do, so the faces are drawn more evenly.
    clear = [face._replace(weight=face.weight**0.5) for face in faces.faces if not face.often_covered]
    augmenter = Augmenter(replace(faces, faces=clear), cascade.mean, harshness=0.6, cover_rates=RATES)
    while True:
        variation = augmenter.variation(augmenter.choose(rng), 0.6, rng)
        shape = aligner.follow(Frame.of(variation.tile), cascade.mean + CENTRE).shape - CENTRE
        mouth, left_eye, right_eye = _labels(variation)
        asymmetry = asymmetry_of(cascade.late.axis, cascade.mean, variation.shape)
        # An eye that has turned away shows nothing of a cover.
        left_eye = left_eye if facing(asymmetry, cascade.far_eye) > 0.5 else np.nan
        right_eye = right_eye if facing(-asymmetry, cascade.far_eye) > 0.5 else np.nan
        yield Example(*tile_of(variation.tile), shape, (mouth, left_eye, right_eye))


def _labels(variation: Variation) -> list[float]:
    covered = variation.covered()
    shares = np.array([covered[first:stop].mean() for first, stop in PARTS])
    return np.select([shares <= MAX_COVER_IN_VIEW, shares >= MIN_COVER_HIDDEN], [1.0, 0.0], np.nan).tolist()
