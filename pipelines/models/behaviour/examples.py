"""Close-ups of varied portraits, cut as the tracker would cut them: at a model's own fit of the varied picture."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from vidalign.align.aligner import Aligner, Fit
from vidalign.align.cascade import Cascade
from vidalign.align.tile import TILE
from vidalign.geometry.arrays import Array, Grey, Shape, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.measures import action_units, gaze
from vidalign.measures.close_ups import CloseUp, millimetre_of
from vidalign.measures.reading import BATCH, CloseUpCutter
from vidalign.training.data.augment import CENTRE, Augmenter, jitter
from vidalign.training.data.covers import USUAL_RATES
from vidalign.training.data.faces import FaceSet

HARSHNESS = 0.6
PIXELS_A_MILLIMETRE = 0.58, 0.76  # of a tile whose eyes are read
MAX_ERROR = 6.0  # percent of the face's size, past which a fit is no example


class Examples(NamedTuple):
    pictures: Array  # (examples, 1, height, width) uint8
    forms: Array
    faces: Array  # the number of each one's face


class _Varied(NamedTuple):
    tile: Grey
    points: Shape  # in its pixels: the face's, and any that follow them


def face_examples(faces: FaceSet, cascade: Cascade, count: int, rng: np.random.Generator) -> list[Array]:
    """`Examples`. The faces are also bent and tilted, so that their units do not follow their build or their pose."""
    augmenter = Augmenter(faces, cascade.mean, HARSHNESS, cover_rates=USUAL_RATES.scaled(0.2))

    def vary(index: int) -> _Varied:
        tile, shape = augmenter.tile(index, 0.3, rng)
        return _Varied(tile, shape + CENTRE)

    chosen = [augmenter.choose(rng) for _ in range(count)]
    return _cut(chosen, vary, cascade, (action_units.FACE,), lambda close_up, fits, points: [], rng)


def eye_examples(faces: FaceSet, irises: Array, cascade: Cascade, count: int, rng: np.random.Generator) -> list[Array]:
    """`Examples` of the eyes that are in view; and for each, its iris in its close-up, and whether that is mirrored.

    `irises` are each face's left and right one.
    """
    augmenter = Augmenter(faces, cascade.mean, HARSHNESS)

    def vary(index: int) -> _Varied:
        face = faces.faces[index]
        turn = rng.uniform(*PIXELS_A_MILLIMETRE) * np.exp(0.15j * rng.standard_normal()) / millimetre_of(face.shape)
        shift = CENTRE + complex(*rng.random(2)) - turn * face.shape[17:].mean()
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        tile = cv2.warpAffine(face.image, matrix, (TILE, TILE), borderMode=cv2.BORDER_REPLICATE)
        return _Varied(augmenter.degrade(tile, rng), np.append(face.shape, irises[index]) * turn + shift)

    def labels(eye: CloseUp, fits: list[Fit], points: Array) -> list[Array]:
        side = gaze.MEASURE.close_ups.index(eye)
        iris = eye.from_frame(points[:, [IBUG.points + side]], np.array([fit.shape for fit in fits]))[:, 0]
        is_visible = np.array([fit.visibility[1 + side] >= 0.4 for fit in fits])
        return [iris.astype(np.complex64), np.full(len(fits), eye.mirrored), is_visible]

    chosen = [augmenter.choose(rng) for _ in range(count)]
    *arrays, is_visible = _cut(chosen, vary, cascade, gaze.MEASURE.close_ups, labels, rng)
    return [array[is_visible] for array in arrays]


def _cut(
    chosen: Sequence[int],
    vary: Callable[[int], _Varied],
    cascade: Cascade,
    close_ups: Sequence[CloseUp],
    labels: Callable[[CloseUp, list[Fit], Array], list[Array]],
    rng: np.random.Generator,
) -> list[Array]:
    aligner, batches = Aligner(cascade, IBUG), []
    for first in tqdm(range(0, len(chosen), BATCH), "close-ups", unit="batch", mininterval=10):
        cutter, kept = CloseUpCutter(close_ups), []
        for index in chosen[first : first + BATCH]:
            tile, points = vary(index)
            frame, truth, (nudge, step) = Frame.of(tile), points[: IBUG.points], jitter(rng, 0.3)
            fit = aligner.follow(frame, (truth - CENTRE) * nudge + CENTRE + step)
            if error_by_size(fit.shape, truth) < MAX_ERROR:
                cutter.add(frame, fit.shape)
                kept.append((index, fit, points))
        for close_up in close_ups if kept else ():
            indices, fits, points = zip(*kept, strict=True)
            batches.append(
                [*cutter.network_inputs([close_up]), indices, *labels(close_up, list(fits), np.array(points))]
            )
    return [np.concatenate(column) for column in zip(*batches, strict=True)]
