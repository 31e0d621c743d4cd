"""Finds the people who are most alike, by the embeddings that `vidalign people` has left. None leaves this module."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidalign.jobs.people.embeddings import SCHEMA
from vidalign.review.live_result import Snapshot
from vidalign.store.corrections import TO_ROWS, read_corrections
from vidalign.store.layout import EMBEDDINGS, stems_in, table_file
from vidalign.store.people import Person, still_true
from vidalign.store.reading import row_groups

MOST_OFFERED = 30
MOST_SOUGHT = 500  # people for whom a double is looked for, among all
LEAST_SHARE = 0.5  # of the threshold, under which two people are as unlike as most strangers


def likely_merges(snapshot: Snapshot, people: list[Person]) -> list[tuple[float, Person, Person]]:
    """The likeliest first, with their mean cosine. Two who share a frame, or both have a name, are not offered.

    The first of a pair is the named one, or else the earlier in `people`.
    """
    if (table := snapshot.result.people_table) is None:
        return []
    embeddings, apart = defaultdict(list), set()
    for rows in _embedded(snapshot, table.grouping.embedder):
        vectors = pc.list_flatten(rows["embedding"]).to_numpy().reshape(len(rows), -1)
        columns = (rows[name].to_pylist() for name in ("video", "track", "seen_with"))
        for video, track, others, vector in zip(*columns, vectors, strict=True):
            person_of = snapshot.people.get(video, {})
            embeddings[person_of.get(track)].append(vector)
            apart |= {frozenset([person_of.get(track), person_of.get(other)]) for other in others}
    people = [person for person in people if person in embeddings]
    if len(people) < 2:
        return []
    means = np.array([np.mean(embeddings[person], axis=0) for person in people])
    likeness = np.triu(means[:MOST_SOUGHT] @ means.T, 1)
    pairs = np.argwhere(likeness > max(0, LEAST_SHARE * table.grouping.threshold))
    merges = []
    for one, other in pairs[np.argsort(-likeness[tuple(pairs.T)])].tolist():
        first, second = sorted([people[one], people[other]], key=lambda person: person.name is None)
        if second.name is None and frozenset([first, second]) not in apart:
            merges.append((round(float(likeness[one, other]), 2), first, second))
        if len(merges) == MOST_OFFERED:
            break
    return merges


def _embedded(snapshot: Snapshot, embedder: str) -> Iterator[pa.Table]:
    """The tracks that have an embedding, and still their id: tracking anew may change that, but no correction does."""
    out, digests = snapshot.result.path, snapshot.result.catalog.digests()
    corrected = read_corrections(out).only(TO_ROWS).rows["video"].unique()
    for stem in stems_in(out, EMBEDDINGS):
        for rows in row_groups(table_file(out, EMBEDDINGS, stem), SCHEMA, on_damage=lambda _: None):
            rows = rows.filter(pc.and_(pc.equal(rows["embedder"], embedder), rows["embedding"].is_valid()))
            is_corrected = pc.is_in(rows["video"], corrected)
            unchanged = still_true(rows.filter(pc.invert(is_corrected)), digests)
            yield from filter(len, [unchanged, rows.filter(is_corrected)])
