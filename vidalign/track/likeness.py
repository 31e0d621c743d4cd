"""Describes how a person looks within one shot, and compares such descriptions. It is not face recognition."""

import math

import cv2
import numpy as np

from vidalign.align.tile import TILE, cut
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.track.tracklets import Sighting

HEAD = 48  # pixels a side of a head's picture, which shows what a tile does
HEAD_STEP = TILE / HEAD
BUST, BUST_STEP, BUST_DROP = 48, 5, 20  # a picture this many pixels a side, each so many tile pixels, so far down
HAIR, FOREHEAD = np.s_[3:9, 18:30], np.s_[9:14, 18:30]
FACE, NECK, CHEST = np.s_[14:27, 18:30], np.s_[27:34, 17:31], np.s_[34:46, 10:38]
BINS = 28
TONES = 5 * BINS  # the first numbers of an appearance; the others are the face's pattern
USUAL_LUMA = 100
LEAST_STEADINESS = 0.9  # Views that differ more come from bad fits, which are no reason to be lenient.


def _soft_bins() -> Array:
    """(256, BINS) each grey level's share of each bin. Bins are finer in the dark."""
    places = np.sqrt(np.arange(256) / 255) * (BINS - 1)
    weights = np.exp(-0.5 * ((places[:, None] - np.arange(BINS)) / 0.6) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


SOFT_BINS = _soft_bins()


def head_picture(frame: Frame, scale_rotation: complex, shift: complex) -> Grey:
    return cut(frame, scale_rotation * HEAD_STEP, shift, HEAD)


def bust_picture(frame: Frame, scale_rotation: complex, shift: complex) -> Grey:
    return cut(frame, scale_rotation * BUST_STEP, shift + scale_rotation * BUST_DROP * 1j, BUST)


def appearances(model: Model, sightings: list[Sighting]) -> Array:
    """A row for each of these anchors: two unit vectors. The tones of hair, skin and clothes outlast a turn of the
    head, which the face's own pattern does not.
    """
    for seen in sightings:
        if seen.appearance is None and seen.bust is not None:
            pattern = model.appearance.describe(cv2.resize(seen.head, (TILE, TILE)))
            seen.appearance = np.concatenate([_tones(seen.bust), pattern])
    return np.array([seen.appearance for seen in sightings])


def likeness_cues(first: Array, second: Array) -> dict[str, float]:
    """That two sets of appearances show one person.

    Of the tones the best match counts, since only some views are from one side. Of the patterns the means do, in
    which a few bad fits count for little. A face that hardly changes, as in a video call, must match more closely.
    """
    one, other = first[:, TONES:].sum(axis=0), second[:, TONES:].sum(axis=0)
    return {
        "bias": 1.0,
        "tones": _closeness(float((first[:, :TONES] @ second[:, :TONES].T).max())),
        "pattern": float(one @ other) / math.sqrt((one @ one) * (other @ other) + 1e-12),
        "steadiness": _closeness(max(LEAST_STEADINESS, min(_steadiness(first), _steadiness(second)))),
    }


def _steadiness(views: Array) -> float:
    steps = (views[1:, :TONES] * views[:-1, :TONES]).sum(axis=1)
    return float(steps.mean()) if len(steps) else LEAST_STEADINESS


def _closeness(likeness: float) -> float:
    """Near 1, small differences of likeness tell much."""
    return -math.log(1.01 - min(likeness, 1.0))


def _tones(bust: Grey) -> Array:
    # Half of the brightness is taken out: it tells people apart, but cameras also change their exposure.
    bust = cv2.convertScaleAbs(bust, alpha=math.sqrt(USUAL_LUMA / (cv2.mean(bust)[0] + 1)))
    counts = [np.bincount(bust[part].ravel(), minlength=256) for part in (HAIR, FOREHEAD, FACE, NECK, CHEST)]
    histograms = np.array(counts, np.float32) @ SOFT_BINS
    return np.sqrt(histograms / (len(counts) * histograms.sum(axis=1, keepdims=True))).ravel()
