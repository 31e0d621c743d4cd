"""Groups tracks into people by average linkage, the closest first, where nothing speaks against it."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.jobs.people.neighbours import close_pairs

MIN_SHARE_WITHOUT_BEST = 0.8  # of the threshold, that two groups must reach without their most alike tracks
LARGE_GROUP = 50  # tracks, among which no single one matters
# An embedder's usual threshold is for a pair of faces. Among ten times as many strangers, a chance match is ten times
# as likely, unless the threshold is higher by about this much.
FEW_PEOPLE, RISE_FOR_TENFOLD = 100, 0.06


class Tracks(NamedTuple):
    embeddings: Array  # (tracks, length) float32
    rivals: list[list[int]]  # for each track, those that cannot be the same person

    @staticmethod
    def of(embeddings: Array, seen_with: list[list[int]], threshold: float) -> "Tracks":
        """Tracks that share a frame are rivals, unless they match overwhelmingly, as in a mirror."""
        overwhelming = (1 + threshold) / 2
        lengths = np.sqrt(np.einsum("ij,ij->i", embeddings, embeddings))
        rivals = []
        for track, others in enumerate(seen_with):
            cosines = embeddings[others] @ embeddings[track] / (lengths[others] * lengths[track])
            rivals.append([other for other, cosine in zip(others, cosines, strict=True) if cosine < overwhelming])
        return Tracks(embeddings, rivals)


class Clusters(NamedTuple):
    groups: Array  # for each track, one track of its group
    threshold: float


def cluster(
    tracks: Tracks,
    threshold: float,
    settled: Array,
    may_rise: bool = False,
    threads: int = 1,
    absent: Sequence[int] = (),
) -> Clusters:
    """With `may_rise`, the threshold is raised if it gives many people.

    `settled` has a person for each track that has one already, and -1 for the others. Those people only gain tracks,
    unless they were `absent` when the others were grouped: then they may also join one of those.
    """
    is_fixed = (settled >= 0) & ~np.isin(settled, absent)
    groups = Groups(tracks, threshold, settled, is_fixed)
    changed, rounds = np.unique(groups.group_of[~is_fixed]), []
    # A person's many tracks in one video are each other's only neighbours, until they have become one group.
    while len(changed):
        present = np.unique(groups.group_of)
        pairs, likenesses = close_pairs(groups.means[present], np.searchsorted(present, changed), threshold, threads)
        rounds.append((present[pairs], likenesses))
        changed = groups.join_closest_first(*rounds[-1])
    people = len(np.unique(groups.group_of))
    if may_rise and people > FEW_PEOPLE:
        threshold = round(threshold + RISE_FOR_TENFOLD * math.log10(people / FEW_PEOPLE), 3)
        del groups
        groups = Groups(tracks, threshold, settled, is_fixed)
        for pairs, likenesses in rounds:  # A higher threshold only takes pairs away, so no new search is needed.
            groups.join_closest_first(pairs, likenesses)
    return Clusters(groups.group_of, threshold)


class Groups:
    """A group goes by the index of one of its tracks."""

    def __init__(self, tracks: Tracks, threshold: float, settled: Array, is_fixed: Array) -> None:
        self._tracks, self._threshold = tracks, threshold
        self.group_of = np.arange(len(settled))
        self.means = tracks.embeddings.copy()
        self._members = {track: [track] for track in range(len(settled))}
        self._is_fixed = is_fixed.copy()
        first_tracks: dict[int, int] = {}
        for track in np.flatnonzero(settled >= 0).tolist():
            first = first_tracks.setdefault(settled[track], track)
            if first != track:
                self._join(first, track)

    def join_closest_first(self, pairs: Array, likenesses: Array) -> Array:
        """Gives the groups that have grown."""
        queue = list(zip((-likenesses).tolist(), *pairs.T.tolist(), strict=True))
        heapq.heapify(queue)
        grown = []
        while queue:
            priority, *pair = heapq.heappop(queue)
            first, second = self.group_of[pair].tolist()
            if first == second or (likeness := float(self.means[first] @ self.means[second])) < self._threshold:
                continue
            if likeness < -priority - 1e-3:  # One of them has grown since, so the pair waits its turn again.
                heapq.heappush(queue, (-likeness, first, second))
                continue
            if len(self._members[first]) < len(self._members[second]):
                first, second = second, first
            if self._may_join(first, second):
                self._join(first, second)
                grown.append(first)
        return np.unique(self.group_of[grown])

    def _may_join(self, large: int, small: int) -> bool:
        if self._is_fixed[large] and self._is_fixed[small]:
            return False
        if any(self.group_of[rival] == large for track in self._members[small] for rival in self._tracks.rivals[track]):
            return False
        # A track that looks like two people, such as one that passes from one to the other, must not join them.
        likeness = self._mean_without_best(large, like=small) @ self._mean_without_best(small, like=large)
        return bool(likeness >= MIN_SHARE_WITHOUT_BEST * self._threshold)

    def _mean_without_best(self, group: int, like: int) -> Array:
        count = len(self._members[group])
        if not 1 < count < LARGE_GROUP:
            return self.means[group]
        embeddings = self._tracks.embeddings[self._members[group]]
        return (count * self.means[group] - embeddings[(embeddings @ self.means[like]).argmax()]) / (count - 1)

    def _join(self, large: int, small: int) -> None:
        moved = self._members.pop(small)
        self._members[large] += moved
        self.means[large] += (self.means[small] - self.means[large]) * (len(moved) / len(self._members[large]))
        self.group_of[moved] = large
        self._is_fixed[large] |= self._is_fixed[small]
