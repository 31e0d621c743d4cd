"""Gives the names of known faces to the people who match them."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.jobs.people.clustering import RISE_FOR_TENFOLD, Tracks
from vidalign.jobs.people.known import KnownFace

MIN_SHARE_OF_BEST = 0.8  # of a photo's best match, that another person must reach to get its name too
# A wrong name is worse than none, so it needs this much more than the embedder's usual threshold. Past so many
# comparisons of a photo with a person, it needs more again, since a chance match grows likelier.
NAME_MARGIN, FEW_COMPARISONS = 0.08, 1000


class Match(NamedTuple):
    name: str
    person: int
    score: float  # the mean cosine between the photo and the person's tracks
    needed: float
    is_named: bool


def name_people(
    known: list[KnownFace], tracks: Tracks, persons: Array, threshold: float, usual_threshold: float
) -> list[Match]:
    """The people who get each name; for a name that nobody gets, its closest person.

    A name can go to several, who are then one person split, but never to two who are seen together.
    """
    ids, rows, counts = np.unique(persons, return_inverse=True, return_counts=True)
    if not len(ids):
        return []
    means = np.zeros((len(ids), tracks.embeddings.shape[1]), np.float32)
    np.add.at(means, rows, tracks.embeddings)
    means /= counts[:, None]
    rise = RISE_FOR_TENFOLD * math.log10(max(1, len(known) * len(ids) / FEW_COMPARISONS))
    needed = max(threshold, round(usual_threshold + NAME_MARGIN + rise, 3))
    candidates = []
    for name, embedding in known:
        scores = means @ embedding
        close = np.flatnonzero(scores >= min(scores.max(), max(needed, MIN_SHARE_OF_BEST * scores.max())))
        candidates += [Match(name, int(ids[row]), float(scores[row]), needed, is_named=False) for row in close]
    named: dict[int, Match] = {}
    closest: dict[str, Match] = {}
    barred: dict[str, set[int]] = defaultdict(set)
    for match in sorted(candidates, key=lambda match: -match.score):
        closest.setdefault(match.name, match)
        if match.score >= needed and match.person not in named and match.person not in barred[match.name]:
            named[match.person] = match._replace(is_named=True)
            for track in np.flatnonzero(persons == match.person):
                barred[match.name].update(persons[tracks.rivals[track]].tolist())
    given = {match.name for match in named.values()}
    return sorted([*named.values(), *(match for name, match in closest.items() if name not in given)])
