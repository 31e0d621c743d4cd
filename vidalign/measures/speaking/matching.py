"""Matches the lips of every face in view with the sound.

Two small networks turn lip motion and sound into vectors whose dot product is the evidence that they belong together.
That evidence at the believed lag, the size of the motion and the presence of a voice are the *cues* of a face.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, sigmoid
from vidalign.measures.speaking.lags import LAG_PRIOR, MOST_LAG, STEP, LagBelief, believe_lags, lag_evidence
from vidalign.measures.speaking.lips import LipMotion, Lips, lip_motion
from vidalign.measures.speaking.network import Network
from vidalign.measures.speaking.ticks import RATE, mean_squares, window_mean, window_sum
from vidalign.measures.speaking.voice import voice_changes

VOICE_COUNTS = 2  # the voice network's last outputs: logits that one voice or more is heard, and that two are
NEIGHBOUR_SECONDS = 0.6
EVIDENCE_SECONDS = (1.2, 2.5, 5.0)  # each way
FINE_WIDTH = 90  # pixels. The lips of a narrower face are followed less well, so less is asked of them.
CUES = 33


class Matchers(NamedTuple):
    lips: Network
    voice: Network


class Voice(NamedTuple):
    vectors: Array  # (ticks, n)
    counts: Array  # (ticks, 2) probabilities


class Face(NamedTuple):
    """A track's lips for a whole number of steps."""

    first_step: int
    lips: Lips

    @property
    def span(self) -> slice:
        """Its ticks."""
        return slice(self.first_step * STEP, self.first_step * STEP + len(self.lips.known))


class Match(NamedTuple):
    """How one face's lips go with the sound."""

    face: Face
    vectors: Array  # (ticks, n) of its lips; 0 where they are not known
    matched: Array  # (ticks,) the evidence at the believed lag
    cues: Array  # (ticks, cues)
    evidence: Array  # (steps, lags)
    lag_chances: Array  # (steps, lags)


def match_faces(matchers: Matchers, faces: Sequence[Face], powers: Array) -> list[Match]:
    """The sound's `powers` begin `MOST_LAG` ticks before step 0, and end no sooner after the last face."""
    voice = _voice_in(powers, matchers.voice)
    motions = [lip_motion(face.lips) for face in faces]
    vectors, by_tick = [], []
    for face, motion in zip(faces, motions, strict=True):
        vectors.append(matchers.lips(motion.changes) * face.lips.known[:, None])
        by_tick.append(lag_evidence(vectors[-1], voice.vectors[face.span.start : face.span.stop + 2 * MOST_LAG]))
    by_step = [evidence.sum(axis=1) for evidence in by_tick]
    beliefs, matches = believe_lags(by_step, [face.first_step for face in faces]), []
    for face, motion, its_vectors, evidence, summed, belief in zip(
        faces, motions, vectors, by_tick, by_step, beliefs, strict=True
    ):
        matched = (evidence @ belief.chances[:, :, None]).ravel()
        heard_at = np.arange(face.span.start, face.span.stop) + _by_tick(belief.chances.argmax(axis=1))
        by_chance = mean_squares(its_vectors) * mean_squares(voice.vectors[heard_at]) * its_vectors.shape[1]
        cues = _sound_cues(matched, by_chance, voice.counts[heard_at], face.lips.known)
        cues += _lip_cues(face.lips, motion) + _lag_cues(belief)
        matches.append(Match(face, its_vectors, matched, np.column_stack(cues), summed, belief.chances))
    return matches


def _voice_in(powers: Array, network: Network) -> Voice:
    vectors, logits = np.hsplit(network(voice_changes(powers)), [-VOICE_COUNTS])
    # What holds at the neighbouring lags too says that both are busy, not that they belong together.
    return Voice(vectors - window_mean(vectors, np.ones(len(powers), bool), NEIGHBOUR_SECONDS), sigmoid(logits))


def _sound_cues(matched: Array, by_chance: Array, voice_counts: Array, known: Array) -> list[Array]:
    """`by_chance` is the variance that the evidence would have if lips and sound were unrelated."""
    series = np.column_stack([matched, by_chance, known, voice_counts * known[:, None]])
    cues = [np.arcsinh(2 * matched), voice_counts[:, 0]]
    for seconds in EVIDENCE_SECONDS:
        sums = window_sum(series, seconds)
        evidence, spread, ticks = sums[:, 0], np.sqrt(sums[:, 1].clip(min=0) + 0.1), sums[:, 2] + 1
        cues += [np.arcsinh(evidence / 2), evidence / spread / 2, 4 * evidence / ticks, ticks / (seconds * RATE)]
        if seconds == EVIDENCE_SECONDS[1]:
            cues += [np.log(spread / np.sqrt(ticks)) + 1, sums[:, 3:] / ticks[:, None]]
    return cues


def _lip_cues(lips: Lips, motion: LipMotion) -> list[Array]:
    return [lips.known, np.log(FINE_WIDTH / lips.face_widths.clip(FINE_WIDTH / 4, FINE_WIDTH)), motion.sizes]


def _lag_cues(belief: LagBelief) -> list[Array]:
    how_usual = np.log([belief.chances @ LAG_PRIOR, belief.expectedness]) / 2 + 2
    return [_by_tick(np.column_stack([belief.fit.clip(max=20) / 5, np.arcsinh(belief.agreement), *how_usual]))]


def _by_tick(by_step: Array) -> Array:
    return np.repeat(by_step, STEP, axis=0)
