"""From a result's embeddings to its `people` table, keeping the ids and names that an earlier table gave."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidalign.arrays import Array
from vidalign.people.clustering import Tracks, cluster
from vidalign.people.embedder import Embedder
from vidalign.people.naming import KnownFace, name_people
from vidalign.store.people import SCHEMA, Grouping, PeopleTable

TrackKey = tuple[str, int]  # video and track
NOBODY = -1  # in arrays of persons


def people_table(
    embedded: pa.Table,
    earlier: PeopleTable | None,
    embedder: Embedder,
    chosen_threshold: float | None,
    known: list[KnownFace] | None,
    threads: int,
) -> PeopleTable:
    """Earlier people only gain tracks, unless the embedder or the threshold is another. Without `known`, names stay."""
    earlier = earlier or PeopleTable(SCHEMA.empty_table(), Grouping(embedder.sha256, None, 0.0, 0))
    is_same_embedder = earlier.grouping.embedder == embedder.sha256
    if chosen_threshold is None and is_same_embedder:
        chosen_threshold = earlier.grouping.chosen_threshold
    is_settled = is_same_embedder and earlier.grouping.chosen_threshold == chosen_threshold
    earlier_ids = earlier.rows["person"].to_pylist()
    person_of: dict[TrackKey, int | None] = dict(zip(_keys(earlier.rows), earlier_ids, strict=True))
    names = dict(zip(earlier_ids, earlier.rows["name"].to_pylist(), strict=True))

    clear = embedded.drop_columns("embedding").filter(embedded["embedding"].is_valid())
    keys = _keys(clear)
    before = np.array([NOBODY if person_of.get(key) is None else person_of[key] for key in keys], int)
    settled = before if is_settled else np.full(len(keys), NOBODY)
    threshold = chosen_threshold or embedder.usual_threshold
    tracks = Tracks.of(_vectors(embedded["embedding"], len(keys)), _seen_with(clear, keys), threshold)
    groups, threshold = cluster(tracks, threshold, settled, may_rise=chosen_threshold is None, threads=threads)
    persons = _numbered(groups, before, clear["frames"].to_numpy(), earlier.grouping.next_person)
    if known is not None:
        names = name_people(known, tracks, persons, threshold)

    person_of |= dict.fromkeys(_keys(embedded)) | dict(zip(keys, persons.tolist(), strict=True))
    next_person = max(earlier.grouping.next_person, int(persons.max(initial=NOBODY)) + 1)
    grouping = Grouping(embedder.sha256, chosen_threshold, threshold, next_person)
    return PeopleTable(_rows(embedded, earlier.rows, person_of, names), grouping)


def _rows(
    embedded: pa.Table, earlier: pa.Table, person_of: dict[TrackKey, int | None], names: dict[int, str]
) -> pa.Table:
    """A video that could not be embedded again keeps its earlier rows."""
    kept = earlier.filter(pc.invert(pc.is_in(earlier["video"], embedded["video"].unique())))
    columns = ["video", "track", "rows_digest"]
    rows = pa.concat_tables([embedded.select(columns), kept.select(columns)])
    rows = rows.sort_by([("video", "ascending"), ("track", "ascending")])
    ids = [person_of[key] for key in _keys(rows)]
    their_names = [None if person is None else names.get(person) for person in ids]
    return pa.table({name: rows[name] for name in columns} | {"person": ids, "name": their_names}, schema=SCHEMA)


def _keys(rows: pa.Table) -> list[TrackKey]:
    return list(zip(rows["video"].to_pylist(), rows["track"].to_pylist(), strict=True))


def _vectors(embeddings: pa.ChunkedArray, count: int) -> Array:
    values = pc.list_flatten(embeddings).to_numpy()
    return values.reshape(count, len(values) // max(1, count))


def _seen_with(rows: pa.Table, keys: list[TrackKey]) -> list[list[int]]:
    row_of = {key: row for row, key in enumerate(keys)}
    return [
        [row_of[video, other] for other in others if (video, other) in row_of]
        for (video, _), others in zip(keys, rows["seen_with"].to_pylist(), strict=True)
    ]


def _numbered(groups: Array, before: Array, frames: Array, next_person: int) -> Array:
    """An earlier id goes to the group with most of its tracks. New ids go first to those who are seen longest."""
    id_of: dict[int, int] = {}
    taken = {NOBODY}
    for (group, person), _ in Counter(zip(groups.tolist(), before.tolist(), strict=True)).most_common():
        if group not in id_of and person not in taken:
            id_of[group] = person
            taken.add(person)
    frames_of = np.bincount(groups, frames)
    new_groups = [group for group in dict.fromkeys(groups.tolist()) if group not in id_of]
    for person, group in enumerate(sorted(new_groups, key=lambda group: -frames_of[group]), next_person):
        id_of[group] = person
    return np.array([id_of[group] for group in groups.tolist()], int)
