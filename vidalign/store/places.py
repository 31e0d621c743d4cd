"""The table `places`: where each person was seen, so that ids and names stay on the faces when tracks change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidalign.sources.source import Source
from vidalign.store import people
from vidalign.store.boxes import Boxes, stored_boxes
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import Correction
from vidalign.store.layout import PLACES_FILE
from vidalign.store.people import DamagedPeople, PeopleTable, in_order, read_checked, still_true, write_checked
from vidalign.store.reading import rows_by_video

SCHEMA = pa.schema(
    {
        "video": pa.string(),
        "fingerprint": pa.string(),  # of the file, since a place means nothing in other footage
        "rows_digest": pa.string(),  # with `track`, the track that was there
        "track": pa.int32(),
        "person": pa.int32(),
        "frame": pa.int64(),
        "x": pa.float32(),
        "y": pa.float32(),
        "size": pa.float32(),
        "rows": pa.int64(),  # of that track, which this place stands for
    }
)
PLACES_A_TRACK = 12
JOINED_WEIGHT = 1e-9  # of the places of a track that was joined to another, whose person it takes if that has one


class NewTracks(NamedTuple):
    """A video that has been tracked anew."""

    video: str
    fingerprint: str | None
    rows_digest: str
    boxes: Boxes
    corrections: Sequence[Correction] = ()  # that are in force on its rows


def read_places(out: Source) -> pa.Table | None:
    return read_checked(out / PLACES_FILE, SCHEMA)[0] if (out / PLACES_FILE).exists() else None


def write_places(path: Path, places: pa.Table) -> None:
    write_checked(path, places, {})


def sound_places(out: Source) -> pa.Table | None:
    with suppress(DamagedPeople):
        return read_places(out)
    return None


def places_for(rows: pa.Table, catalog: Catalog) -> pa.Table:
    """The stored places; or, where they are lost or the result is older than they, those of these rows of `people`."""
    stored = sound_places(catalog.out)
    return renewed(SCHEMA.empty_table(), rows, catalog, {}) if stored is None else stored


def followed(earlier: PeopleTable, places: pa.Table, videos: Iterable[NewTracks]) -> list[pa.Table]:
    """Rows of `people` for the new tracks. Each goes to the person who was in its place for longest, if anyone was."""
    runs, names, tables = dict(rows_by_video(places)), earlier.names, []
    for video, fingerprint, rows_digest, boxes, corrections in videos:
        known = _of_file(places[runs.get(video, slice(0))], fingerprint)
        weights = known["rows"].to_numpy().astype(float)
        for join in (one for one in corrections if one.action == "join" and one.found):
            weights[Boxes.unpacked(join.other_places).rows_at(_boxes(known)) >= 0] = JOINED_WEIGHT
        votes: dict[int, dict[int | None, float]] = defaultdict(lambda: defaultdict(float))
        for row, person, weight in zip(boxes.rows_at(_boxes(known)), known["person"].to_pylist(), weights, strict=True):
            if row >= 0:
                votes[int(boxes.track[row])][person] += 0 if person is None else weight
        person_of = {track: max(counts, key=counts.__getitem__) for track, counts in votes.items()}
        for split in (one for one in corrections if one.action == "split"):  # A short part may miss every place.
            for track, other in permutations(split.tracks, 2):
                if other in person_of and track in boxes.track:
                    person_of.setdefault(track, person_of[other])
        rows = [
            {"video": video, "track": track, "person": person, "rows_digest": rows_digest}
            | {"name": None if person is None else names.get(person)}
            for track, person in person_of.items()
        ]
        tables.append(pa.Table.from_pylist(rows, people.SCHEMA))
    return tables


def renewed(places: pa.Table, rows: pa.Table, catalog: Catalog, successors: Mapping[int, int]) -> pa.Table:
    """The places of these rows of `people`. One where no face is tracked now stays, since a later run may find it.

    `successors` gives the new id of each person who has become part of another.
    """
    digests = catalog.digests()
    rows = still_true(rows, digests)
    own, earlier = _split(places, pc.is_in(_keys(places), _keys(rows)))
    changed = set(_split(rows, pc.is_in(_keys(rows), _keys(own)))[1]["video"].to_pylist())
    own = own.filter(pc.invert(pc.is_in(own["video"], pa.array(list(changed), pa.string()))))
    vacant = {
        video: _of_file(run, catalog.videos[video].state.fingerprint) if digests.get(video) else run
        for video, run in _by_video(earlier)
    }
    tables = [own]
    for video, boxes in stored_boxes(catalog, changed):
        committed = catalog.videos[video]
        tables.append(_sampled(NewTracks(video, committed.state.fingerprint, str(committed.rows_digest), boxes)))
        if video in vacant:
            vacant[video] = vacant[video].filter(boxes.rows_at(_boxes(vacant[video])) < 0)
    own = pa.concat_tables(tables)
    row_of = pc.index_in(_keys(own), _keys(rows))
    own = _with_persons(own, rows["person"].take(row_of)).filter(row_of.is_valid())
    left = pa.concat_tables([places[:0], *vacant.values()])
    left = left.filter(left["person"].is_valid())
    left = _with_persons(left, pa.array([successors.get(old, old) for old in left["person"].to_pylist()], pa.int32()))
    return in_order([own, left])


def persons_at(places: pa.Table, tracks: pa.Table) -> list[int | None]:
    """For rows with `video`, `rows_digest` and `track`: who that track was when its places were stored."""
    return list(places["person"].take(pc.index_in(_keys(tracks), _keys(places))).to_pylist())


def _sampled(tracked: NewTracks) -> pa.Table:
    """Each track is cut into equal stretches, and each stretch gives its middle row."""
    boxes = tracked.boxes
    by_track = np.split(np.argsort(boxes.track, kind="stable"), np.cumsum(np.bincount(boxes.track))[:-1])
    stretches = [some for rows in by_track for some in np.array_split(rows, PLACES_A_TRACK) if len(some)]
    middles = [stretch[len(stretch) // 2] for stretch in stretches]
    same = {"video": tracked.video, "fingerprint": tracked.fingerprint, "rows_digest": tracked.rows_digest}
    columns = {name: [value] * len(middles) for name, value in (same | {"person": None}).items()}
    columns |= {name: column[middles] for name, column in boxes._asdict().items()}
    return pa.table(columns | {"rows": list(map(len, stretches))}, SCHEMA)


def _keys(rows: pa.Table) -> pa.Array:
    """One text for each track of each tracking of a video."""
    parts = rows["rows_digest"], rows["track"].cast(pa.string()), rows["video"]
    return pc.binary_join_element_wise(*parts, " ").combine_chunks()


def _boxes(places: pa.Table) -> Boxes:
    return Boxes(*(places[name].to_numpy() for name in Boxes._fields))


def _by_video(places: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    return ((video, places[rows]) for video, rows in rows_by_video(places))


def _of_file(places: pa.Table, fingerprint: str | None) -> pa.Table:
    return places.filter(pc.equal(places["fingerprint"], pa.scalar(fingerprint, pa.string())))


def _split(rows: pa.Table, mask: pa.Array) -> tuple[pa.Table, pa.Table]:
    return rows.filter(mask), rows.filter(pc.invert(mask))


def _with_persons(places: pa.Table, persons: pa.Array) -> pa.Table:
    return places.set_column(SCHEMA.names.index("person"), "person", persons)
