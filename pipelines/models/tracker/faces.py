"""Examples of what is a face and what is not: the tracklets of photos that drift for a moment."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import cv2
import numpy as np

from pipelines.models.detector.material import covered
from pipelines.models.detector.patterns import pattern
from pipelines.models.tracker.choices import Cues
from pipelines.models.tracker.filming import RATE, moved, piece_of, recorded, tracklets_in, with_weights
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.models.photo import align_photo
from vidalign.track.acceptance import CHECKS, TO_KEEP, face_cues
from vidalign.track.tracklets import Tracklet
from vidalign.training.data.occluders import Occluders, blend

FRAMES = 7  # in which the detector looks `CHECKS` times
COVERED_SHARE, DARK_SHARE, TURNED_SHARE = 0.25, 0.2, 0.04
TILT = 0.2  # radians, the deviation: the crops are levelled, and heads in video are not
FACE_SHARE = 0.62  # of a crop's side, that its face is wide
CLEAR = 1.8  # log odds of both the detector and the forests, from which a face in a photo without any is real


def face_examples(
    model: Model, crops: Sequence[Grey], backgrounds: Sequence[Grey], occluders: Occluders, rng: np.random.Generator
) -> Iterator[Cues]:
    """`crops` are tight around one face each."""
    for crop in crops:
        if rng.random() < COVERED_SHARE and (fits := align_photo(model, Frame.of(crop))):
            crop = covered(crop, fits[0].shape, occluders, rng)
        width = np.exp(rng.uniform(np.log(34), np.log(90)))
        picture = _before(piece_of(backgrounds, (int(2.4 * width),) * 2, rng), crop, width / FACE_SHARE)
        middle = (len(picture) - 1) / 2 * (1 + 1j)
        picture = moved(picture, middle, middle, np.exp(1j * rng.normal(0, TILT)), picture.shape, cv2.BORDER_REFLECT)
        turns = int(rng.integers(1, 4)) if rng.random() < TURNED_SHARE else 0
        on_face = [
            tracklet
            for tracklet in _tracklets_of(model, np.rot90(picture, turns), rng)
            if abs(tracklet.first.centre - middle) < 0.5 * width and tracklet.first.size > 0.6 * width
        ]
        yield from map(_mean_cues, on_face[:1])


def clutter_examples(model: Model, photos: Sequence[Grey], are_drawn: bool, rng: np.random.Generator) -> Iterator[Cues]:
    for photo in photos:
        scale = np.exp(rng.uniform(-0.7, 0.3))
        picture = cv2.resize(photo[:, :: rng.choice([-1, 1])], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for cues in map(_mean_cues, _tracklets_of(model, picture, rng)):
            if are_drawn or min(cues["detector"], cues["forests"]) < CLEAR:
                yield cues


def emblem(backgrounds: Sequence[Grey], rng: np.random.Generator) -> Grey:
    """Symmetric marks in a round outline, as many logos are."""
    marks = cv2.threshold(piece_of([pattern(rng)], (60, 120), rng), 0, 1, cv2.THRESH_OTSU)[1] * (rng.random() < 0.3)
    for _ in range(rng.integers(2, 5)):
        corners = rng.integers((25, 30), (60, 100)) + rng.normal(0, 7, (6, 2))
        cv2.fillConvexPoly(marks, cv2.convexHull(corners.astype(np.int32)), 1)
    ink, paper = rng.integers(256, size=2)
    disc = np.where(np.hstack([marks, marks[:, ::-1]]), ink, paper).astype(np.uint8)
    return _before(piece_of(backgrounds, (200, 200), rng), disc, rng.uniform(60, 170))


def _before(background: Grey, square: Grey, side: float) -> Grey:
    """The background, with an oval of the square in its middle."""
    alpha, middle = np.zeros(square.shape, np.float32), (len(square) - 1) / 2
    cv2.ellipse(alpha, ((middle, middle), (1.9 * middle, 2.0 * middle), 0), 1, -1)
    place = middle * (1 + 1j), (len(background) - 1) / 2 * (1 + 1j), side / len(square), background.shape[::-1]
    blend(
        background,
        moved(square, *place, cv2.BORDER_REPLICATE),
        moved(cv2.blur(alpha, (7, 7)), *place, cv2.BORDER_CONSTANT),
    )
    return background


def _tracklets_of(model: Model, picture: Array, rng: np.random.Generator) -> list[Tracklet]:
    """Whatever the tracker can follow through the clip, however little it looks like a face."""
    middle = complex(*picture.shape[::-1]) / 2
    gain = rng.uniform(0.04, 0.16) if rng.random() < DARK_SHARE else np.exp(rng.normal(0, 0.35))
    picture = cv2.GaussianBlur(np.ascontiguousarray(picture), (0, 0), rng.uniform(0.3, 1.1))
    drift, swell, quality = (
        complex(*rng.normal(0, 0.7, 2)),
        complex(*rng.normal(0, 0.006, 2)),
        int(rng.integers(30, 90)),
    )
    pictures = (
        moved(picture, middle, middle + frame * drift, np.exp(frame * swell), picture.shape[::-1], cv2.BORDER_REPLICATE)
        for frame in range(FRAMES)
    )
    clip = (recorded(picture, gain, 1.5, quality, rng) for picture in pictures)
    found = tracklets_in(with_weights(model, {"bias": TO_KEEP}), clip, RATE, stop_if_empty=True)
    return [tracklet for tracklet in found if len(tracklet.sightings) > FRAMES / 2]


def _mean_cues(tracklet: Tracklet) -> Cues:
    checks = [face_cues(seen, []) for seen in tracklet.sightings if seen.score is not None][:CHECKS]
    return {name: fmean(cues[name] for cues in checks) for name in checks[0]}
