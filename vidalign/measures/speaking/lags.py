"""Finds by how much the sound lags the lips.

A recording has one lag, or one that drifts slowly. So a face is expected to match the sound where the other faces do,
and where it does itself at other times. A chance match at another lag then counts for little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.ticks import RATE, window_sum

MOST_LAG = 54  # ticks by which the sound may lag or lead: a little over two seconds
LAGS = np.arange(-MOST_LAG, MOST_LAG + 1)
STEP = 5  # ticks that share a belief about the lag
STEP_RATE = RATE / STEP
PHRASE_SECONDS, OWN_SECONDS, RECORDING_SECONDS = 1.4, 2.6, 8.0  # each way
TRUST = 0.7  # the networks are surer of strangers than they should be


def _bell(distances: Array, width: float) -> Array:
    heights = np.exp(-0.5 * (distances / width) ** 2)
    return (heights / heights.sum(axis=-1, keepdims=True)).astype(np.float32)


# Most files are within a fifth of a second of sync, and few are out by over half a second.
LAG_PRIOR = 0.7 * _bell(LAGS, 2.5) + 0.18 * _bell(LAGS, 9) + 0.12 / len(LAGS)
# From the recording's lag to a face's own, which differs a little in a video call or a split screen.
SPREAD = 0.6 * _bell(LAGS[:, None] - LAGS, 0.7) + 0.399 * _bell(LAGS[:, None] - LAGS, 3.5) + 0.001 / len(LAGS)


class LagBelief(NamedTuple):
    """Of one face, with a row for each step."""

    chances: Array  # (steps, lags) if this face is heard
    fit: Array  # log odds that it matches the sound at the lag that is expected of it
    expectedness: Array  # the probability of the believed lag, before its own lips had a say
    agreement: Array  # log odds that the faces around this time match the sound at any one lag


def lag_evidence(lip_vectors: Array, voice_vectors: Array) -> Array:
    """(steps, ticks in a step, lags) for the lips at each tick, against the sound that many ticks later.

    The voice runs `MOST_LAG` ticks further each way.
    """
    return (lip_vectors[:, None] @ sliding_window_view(voice_vectors, len(LAGS), axis=0)).reshape(-1, STEP, len(LAGS))


def believe_lags(evidence: Sequence[Array], first_steps: Sequence[int]) -> list[LagBelief]:
    """From each face's (steps, lags) evidence, and the step at which that begins."""
    spans = [slice(first, first + len(its)) for first, its in zip(first_steps, evidence, strict=True)]
    votes = [_votes(its) for its in evidence]
    total = np.zeros((max(span.stop for span in spans), len(LAGS)), np.float32)
    for span, its_votes in zip(spans, votes, strict=True):
        total[span] += its_votes
    recording = window_sum(total, RECORDING_SECONDS, STEP_RATE) + np.log(LAG_PRIOR)
    agreement = _normalised(recording)[1]
    beliefs = []
    for span, its_evidence, its_votes in zip(spans, evidence, votes, strict=True):
        by_others = recording[span] - window_sum(its_votes, OWN_SECONDS, STEP_RATE)
        expected = _normalised(by_others)[0] @ SPREAD
        chances, fit = _normalised(TRUST * window_sum(its_evidence, OWN_SECONDS, STEP_RATE) + np.log(expected))
        beliefs.append(LagBelief(chances, fit, np.einsum("sl,sl->s", chances, expected), agreement[span]))
    return beliefs


def best_lag(chances: Array, evidence: Array) -> float:
    """In seconds and between ticks, from a track's sums for each lag."""
    peak = int(np.argmax(chances).clip(1, len(LAGS) - 2))
    before, at, after = evidence[peak - 1 : peak + 2]
    bend = 2 * at - before - after
    between = np.clip((after - before) / (2 * bend), -1, 1) if bend > 0 else 0.0
    return float((LAGS[peak] + between) / RATE)


def _votes(evidence: Array) -> Array:
    """Each step's share of the log odds for each lag. The face may be unheard, so no phrase can rule a lag out."""
    chances = _normalised(TRUST * window_sum(evidence, PHRASE_SECONDS, STEP_RATE))[0]
    return np.log(0.3 + 0.7 * len(LAGS) * chances) / (PHRASE_SECONDS * STEP_RATE)


def _normalised(logs: Array) -> tuple[Array, Array]:
    """Rows of probabilities, and the log of what each row added up to."""
    peaks = logs.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(logs - peaks, -30))  # Smaller numbers would make the sums slow.
    totals = odds.sum(axis=1, keepdims=True)
    return odds / totals, (peaks + np.log(totals))[:, 0]
