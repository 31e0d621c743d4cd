"""From a result's embeddings to its `people` table, keeping the ids and names that an earlier table gave."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidalign.geometry.arrays import Array
from vidalign.jobs.people.clustering import Tracks, cluster
from vidalign.jobs.people.embedder import Embedder
from vidalign.jobs.people.embeddings import Embedded
from vidalign.jobs.people.known import KnownFace
from vidalign.jobs.people.naming import Match, name_people
from vidalign.store.identities import Identities, TrackKey
from vidalign.store.people import SCHEMA, Grouping, PeopleTable, in_order
from vidalign.store.places import persons_at

NOBODY = -1  # in arrays of persons
MIN_SHARE_TO_STAY = 0.5  # of the threshold, that a new track must reach with the person in whose place it is


class Grouped(NamedTuple):
    table: PeopleTable
    successors: dict[int, int]  # for each earlier person who has become part of another, that one's id
    matches: list[Match]


def group_tracks(
    embedded: Embedded,
    earlier: PeopleTable | None,
    places: pa.Table,
    embedder: Embedder,
    chosen_threshold: float | None,
    known: list[KnownFace] | None,
    threads: int,
    identities: Identities | None = None,
) -> Grouped:
    """Earlier people only gain tracks, unless the embedder or the threshold is another. Without `known`, names stay.

    The people that corrections are about only ever gain tracks. The table is given without the corrections.
    """
    identities = identities or Identities(earlier, ())
    earlier = earlier or PeopleTable(SCHEMA.empty_table(), Grouping(embedder.sha256, None, 0.0, 0))
    is_same_embedder = earlier.grouping.embedder == embedder.sha256
    if chosen_threshold is None and is_same_embedder:
        chosen_threshold = earlier.grouping.chosen_threshold
    person_of = dict(zip(_keys(earlier.rows), earlier.rows["person"].to_pylist(), strict=True))
    clear = embedded.current.filter(embedded.current["embedding"].is_valid())
    keys = _keys(clear)
    moved_from = {key: person for key in identities.placed if (person := person_of.get(key)) is not None}
    before = _as_array([identities.placed.get(key, person_of.get(key)) for key in keys])
    stand_ins, their_persons = _stand_ins(embedded.former, places, before)
    before = np.concatenate([before, their_persons])

    threshold = chosen_threshold or embedder.usual_threshold
    vectors = _vectors(pa.concat_tables([clear, stand_ins]))
    tracks = Tracks.of(vectors, _seen_with(clear, keys) + [[]] * len(stand_ins), threshold)
    bound = identities.mentioned | set(moved_from.values())
    is_as_before = is_same_embedder and earlier.grouping.chosen_threshold == chosen_threshold
    settled = np.where(is_as_before | np.isin(before, list(bound)), before, NOBODY)
    if (settled != NOBODY).any():
        is_placed = np.array([key in identities.placed for key in keys], bool)
        is_new = np.pad((_as_array(persons_at(places, clear)) == NOBODY) & ~is_placed, (0, len(stand_ins)))
        settled[is_new & _is_unlike_own(vectors, before, MIN_SHARE_TO_STAY * threshold)] = NOBODY
    may_join = sorted(set(earlier.grouping.absent) - bound)
    groups, threshold = cluster(tracks, threshold, settled, chosen_threshold is None, threads, may_join)
    frames = np.concatenate([clear["frames"].to_numpy(), stand_ins["frames"].to_numpy()])
    persons = _numbered(groups, before, settled, frames, identities.next_person)

    successors = {old: new for old, new in _successors(before, persons).items() if old not in bound}
    names = {successors[person]: name for person, name in earlier.names.items() if person in successors}
    names |= {person: name for person, name in earlier.names.items() if person not in successors}
    matches = []
    if known is not None:  # Someone without an embedding cannot be compared with the photos, and keeps their name.
        matches = name_people(known, tracks, persons, threshold, embedder.usual_threshold)
        names = {person: names[person] for person in names.keys() - set(persons.tolist())}
        names |= {match.person: match.name for match in matches if match.is_named}

    person_of = {key: successors.get(person, person) for key, person in person_of.items()}
    person_of |= zip(keys, persons.tolist(), strict=False)
    person_of |= moved_from  # where they go back to, if their corrections are undone
    absent = {*person_of.values(), *places["person"].unique().to_pylist()} - {None, *successors}
    grouping = Grouping(
        embedder.sha256,
        chosen_threshold,
        threshold,
        next_person=max(identities.next_person, int(persons.max(initial=NOBODY)) + 1),
        embedder_file=str(embedder.path),
        names=sorted(names.items()),
        absent=sorted(absent - set(persons[: len(keys)].tolist())),
    )
    return Grouped(PeopleTable(_rows(embedded.current, earlier.rows, person_of, names), grouping), successors, matches)


def _stand_ins(former: pa.Table, places: pa.Table, present: Array) -> tuple[pa.Table, Array]:
    """The former tracks of people who have none now, as when a video's file has changed; and who each was."""
    former = former.filter(former["embedding"].is_valid())
    persons = _as_array(persons_at(places, former))
    is_missed = (persons != NOBODY) & ~np.isin(persons, present)
    return former.filter(is_missed), persons[is_missed]


def _is_unlike_own(vectors: Array, persons: Array, least: float) -> Array:
    """Whether each track is unlike its person's others, as when a track that held two people has been split."""
    _, rows, counts = np.unique(persons, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), vectors.shape[1]), np.float32)
    np.add.at(sums, rows, vectors)
    with_others = np.einsum("ij,ij->i", sums[rows], vectors) - np.einsum("ij,ij->i", vectors, vectors)
    return (counts[rows] > 1) & (with_others < least * (counts[rows] - 1))


def _numbered(groups: Array, before: Array, settled: Array, frames: Array, next_person: int) -> Array:
    """A group keeps its oldest settled id; another earlier id goes to the group with most of its tracks.

    New ids go first to those who are seen longest.
    """
    frames_of = np.bincount(groups, frames)
    tracks_of = Counter(zip(groups.tolist(), before.tolist(), strict=True))
    claims = sorted(set(zip(groups.tolist(), settled.tolist(), strict=True)))
    claims += sorted(tracks_of, key=lambda claim: (-tracks_of[claim], -frames_of[claim[0]]))
    id_of: dict[int, int] = {}
    taken = {NOBODY}
    for group, person in claims:
        if group not in id_of and person not in taken:
            id_of[group] = person
            taken.add(person)
    new_groups = [group for group in dict.fromkeys(groups.tolist()) if group not in id_of]
    for person, group in enumerate(sorted(new_groups, key=lambda group: -frames_of[group]), next_person):
        id_of[group] = person
    return np.array([id_of[group] for group in groups.tolist()], int)


def _successors(before: Array, persons: Array) -> dict[int, int]:
    """An id that no group has kept leads to the person who has most of its tracks."""
    is_gone = (before != NOBODY) & ~np.isin(before, persons)
    moves = Counter(zip(before[is_gone].tolist(), persons[is_gone].tolist(), strict=True))
    return dict(move for move, _ in reversed(moves.most_common()))


def _rows(embedded: pa.Table, earlier: pa.Table, person_of: dict[TrackKey, int], names: dict[int, str]) -> pa.Table:
    """A video that could not be embedded again keeps its earlier rows."""
    kept = earlier.filter(pc.invert(pc.is_in(earlier["video"], embedded["video"].unique())))
    columns = ["video", "track", "rows_digest"]
    rows = in_order([embedded.select(columns), kept.select(columns)])
    ids = [person_of.get(key) for key in _keys(rows)]
    their_names = [None if person is None else names.get(person) for person in ids]
    return pa.table({name: rows[name] for name in columns} | {"person": ids, "name": their_names}, schema=SCHEMA)


def _keys(rows: pa.Table) -> list[TrackKey]:
    return list(zip(rows["video"].to_pylist(), rows["track"].to_pylist(), strict=True))


def _as_array(persons: list[int | None]) -> Array:
    return np.array([NOBODY if person is None else person for person in persons], int)


def _vectors(rows: pa.Table) -> Array:
    values = pc.list_flatten(rows["embedding"]).to_numpy()
    return values.reshape(len(rows), len(values) // max(1, len(rows)))


def _seen_with(rows: pa.Table, keys: list[TrackKey]) -> list[list[int]]:
    row_of = {key: row for row, key in enumerate(keys)}
    return [
        [row_of[video, other] for other in others if (video, other) in row_of]
        for (video, _), others in zip(keys, rows["seen_with"].to_pylist(), strict=True)
    ]
