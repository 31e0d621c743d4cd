"""Describes how a person looks within one shot, and compares such descriptions. It is not face recognition."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from vidalign.align.aligner import Fit
from vidalign.align.tile import cut
from vidalign.arrays import Array
from vidalign.frame import Frame
from vidalign.models.model import Model

# The tones of hair, skin and clothes outlast a turn of the head, which the face's own pattern does not.
TONES_SHARE = 0.8
BUST, BUST_STEP, BUST_DROP = 48, 5, 20  # a picture this many pixels a side, each so many tile pixels, so far down
HAIR, FOREHEAD = np.s_[3:9, 18:30], np.s_[9:14, 18:30]
FACE, NECK, CHEST = np.s_[14:27, 18:30], np.s_[27:34, 17:31], np.s_[34:46, 10:38]
BINS = 28
USUAL_LUMA = 100


def _soft_bins() -> Array:
    """(256, BINS) each grey level's share of each bin. Bins are finer in the dark."""
    places = np.sqrt(np.arange(256) / 255) * (BINS - 1)
    weights = np.exp(-0.5 * ((places[:, None] - np.arange(BINS)) / 0.6) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


SOFT_BINS = _soft_bins()


def describe_appearance(model: Model, frame: Frame, fit: Fit) -> Array:
    """A unit vector. The dot product of two is their likeness."""
    pattern = model.appearance.describe(cut(frame, fit.scale_rotation, fit.shift))
    return np.concatenate([math.sqrt(1 - TONES_SHARE) * pattern, math.sqrt(TONES_SHARE) * _tones(frame, fit)])


def likeness(first: Iterable[Array], second: Iterable[Array]) -> float:
    """Of two sets of appearances: the mean of the few best matches, since only some views are from the same side."""
    matches = np.sort(np.array(list(first)) @ np.array(list(second)).T, axis=None)
    return float(matches[-max(1, len(matches) // 8) :].mean())


def _tones(frame: Frame, fit: Fit) -> Array:
    bust = cut(frame, fit.scale_rotation * BUST_STEP, fit.shift + fit.scale_rotation * BUST_DROP * 1j, BUST)
    # Half of the brightness is taken out: it tells people apart, but cameras also change their exposure.
    bust = cv2.convertScaleAbs(bust, alpha=math.sqrt(USUAL_LUMA / (cv2.mean(bust)[0] + 1)))
    counts = [np.bincount(bust[part].ravel(), minlength=256) for part in (HAIR, FOREHEAD, FACE, NECK, CHEST)]
    histograms = np.array(counts, np.float32) @ SOFT_BINS
    return np.sqrt(histograms / (len(counts) * histograms.sum(axis=1, keepdims=True))).ravel()
