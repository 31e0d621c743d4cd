"""Decides who speaks, for all the faces in view together.

A first network judges each face alone. A second judges it again beside its rivals: a voice that another face explains
better is not its own, unless it matches a part of the sound that the other does not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, sigmoid
from vidalign.measures.speaking.matching import CUES, Match, Matchers
from vidalign.measures.speaking.network import Network
from vidalign.measures.speaking.ticks import RATE, window_sum

RIVAL_SECONDS = (1.2, 4.0)  # each way
JOINT_CUES = CUES + 11


class SpeakingModel(NamedTuple):
    matchers: Matchers
    alone: Network
    decision: Network


def decide(model: SpeakingModel, matches: Sequence[Match]) -> list[Array]:
    """For each face, the probability at each of its ticks that it speaks."""
    return [sigmoid(model.decision(cues)[:, 0]) for cues in joint_cues(model.alone, matches)]


def joint_cues(alone: Network, matches: Sequence[Match]) -> list[Array]:
    """Each face's own cues, how it is judged alone, and what the others claim of the same sound."""
    logits = [alone(match.cues) for match in matches]
    claims = [
        sigmoid(logit) * np.column_stack([match.face.lips.known, match.matched, match.vectors])
        for match, logit in zip(matches, logits, strict=True)
    ]
    total = np.zeros((max(match.face.span.stop for match in matches), claims[0].shape[1]), np.float32)
    for match, claim in zip(matches, claims, strict=True):
        total[match.face.span] += claim
    return [
        np.column_stack([match.cues, logit / 4, _rival_cues(match, claim, total[match.face.span] - claim)])
        for match, logit, claim in zip(matches, logits, claims, strict=True)
    ]


def _rival_cues(match: Match, own: Array, rivals: Array) -> Array:
    """A claim is (ticks, 2 + n): how surely a face speaks, and that times its evidence and its lips' vector."""
    speaks, matched, vectors = rivals[:, 0].clip(max=1.5), rivals[:, 1], rivals[:, 2:]
    pairs = (match.vectors, vectors), (match.vectors, match.vectors), (vectors, vectors)
    series = np.column_stack([speaks, own[:, 0], matched, *(np.einsum("tn,tn->t", *pair) for pair in pairs)])
    columns = [speaks, np.arcsinh(2 * matched)]
    for seconds in RIVAL_SECONDS:
        sums = window_sum(series, seconds)
        # Lips that move like the speaker's match the sound too, and add nothing to explain it.
        likeness = sums[:, 3] / np.sqrt(np.abs(sums[:, 4] * sums[:, 5]) + 1)
        columns += [sums[:, :2] / (seconds * RATE), np.arcsinh(sums[:, 2] / 2), 3 * likeness]
    return np.column_stack(columns)
