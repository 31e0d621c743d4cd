"""Matches lips with sound.

Two small networks turn lip motion and sound into vectors whose dot product is the evidence that they belong together.
Files are often out of sync, so the evidence is taken at every lag, and the seconds around each tick say which lag to
believe. A third network weighs that evidence, the size of the motion and the presence of a voice into a probability.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidalign.geometry.arrays import Array, sigmoid
from vidalign.measures.speaking.lips import LipMotion
from vidalign.measures.speaking.ticks import LAG_PRIOR, LAGS, MOST_LAG, RATE, window_sum

EVIDENCE_SECONDS = (0.5, 1.2, 2.5)  # each way, for the evidence at the believed lag
LAG_SECONDS = 5.0  # and for believing a lag
CONTEXT_SECONDS = 8.0  # beyond which nothing has a say in a tick
VOICE_SECONDS = 2.5  # and beyond which the sound alone has none, at any lag
CUES = 18


class Network(NamedTuple):
    """A convolution over time with ReLUs, then a linear layer."""

    hidden_weights: Array  # (hidden, inputs, taps)
    hidden_bias: Array
    output_weights: Array  # (outputs, hidden)
    output_bias: Array

    def __call__(self, series: Array) -> Array:
        hidden = np.maximum(0, _convolved(series, self.hidden_weights) + self.hidden_bias)
        return hidden @ self.output_weights.T + self.output_bias


class SpeakingModel(NamedTuple):
    lips: Network
    voice: Network  # its last output is the logit that a voice is heard
    decision: Network


class Verdict(NamedTuple):
    speaking: Array  # (ticks,) probabilities
    evidence: Array  # (ticks, lags)


def lag_evidence(lip_vectors: Array, voice_vectors: Array, known: Array) -> Array:
    """(ticks, lags) for the lips at each tick, against the sound that many ticks later."""
    padded = np.pad(voice_vectors, ((MOST_LAG, MOST_LAG), (0, 0)))
    evidence = (lip_vectors[:, None] @ sliding_window_view(padded, len(LAGS), axis=0))[:, 0]
    # What holds at every lag says that both are busy, not that they belong together.
    return (evidence - evidence.mean(axis=1, keepdims=True)) * known[:, None]


def cues_of(motion: LipMotion, evidence: Array, voice_logits: Array) -> Array:
    """(ticks, cues) what the decision is made from."""
    sums = {seconds: window_sum(evidence, seconds) for seconds in (*EVIDENCE_SECONDS, LAG_SECONDS)}
    belief = sums[LAG_SECONDS] + LAG_PRIOR
    overall = np.logaddexp.reduce(belief, axis=1)
    at_lag = np.exp(belief - overall[:, None])
    believed = {seconds: (total * at_lag).sum(axis=1) for seconds, total in sums.items()}
    near = [believed[seconds] for seconds in EVIDENCE_SECONDS]
    voiced = sliding_window_view(np.pad(sigmoid(voice_logits), MOST_LAG), len(LAGS))
    voices = [(window_sum(voiced, seconds) * at_lag).sum(axis=1) / (seconds * RATE) for seconds in (0.3, 0.6, 1.5)]
    support = [window_sum(motion.known, seconds) / (seconds * RATE) for seconds in (1.2, LAG_SECONDS)]
    # How far the believed lag stands out from the others, and how much evidence there is at any lag by chance.
    peaks = [believed[seconds] / (sums[seconds].std(axis=1) + 0.3) for seconds in (EVIDENCE_SECONDS[-1], LAG_SECONDS)]
    chance = np.log(window_sum(evidence.var(axis=1), 2.5).clip(min=0) + 0.1)
    strengths = np.arcsinh(np.column_stack([*near, overall]))
    return np.column_stack([strengths, *peaks, chance, *voices, *support, motion.sizes])


def match(model: SpeakingModel, motion: LipMotion, voice_outputs: Array) -> Verdict:
    """`voice_outputs` is what `model.voice` gives for the same ticks. It serves every face."""
    evidence = lag_evidence(model.lips(motion.changes), voice_outputs[:, :-1], motion.known)
    return Verdict(sigmoid(model.decision(cues_of(motion, evidence, voice_outputs[:, -1]))[:, 0]), evidence)


def best_lag(evidence: Array) -> float:
    """In seconds and between ticks, from a track's evidence for each lag."""
    peak = int(np.argmax(evidence + LAG_PRIOR).clip(1, len(LAGS) - 2))
    before, at, after = evidence[peak - 1 : peak + 2]
    bend = 2 * at - before - after
    between = np.clip((after - before) / (2 * bend), -1, 1) if bend > 0 else 0.0
    return float((LAGS[peak] + between) / RATE)


def _convolved(series: Array, weights: Array) -> Array:
    taps = weights.shape[2]
    windows = sliding_window_view(np.pad(series, ((taps // 2, taps // 2), (0, 0))), taps, axis=0)
    return windows.reshape(len(series), -1).astype(np.float32) @ weights.reshape(len(weights), -1).T
