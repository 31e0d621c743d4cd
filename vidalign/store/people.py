"""The `people` table: one file, whose rows each carry the digest of the rows that they describe."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from vidalign.errors import InputError
from vidalign.sources.source import Source
from vidalign.store.digests import RowTally, encode_columns
from vidalign.store.layout import GROUPED_FILE, PEOPLE_FILE
from vidalign.store.reading import DamagedFile, row_groups, stored_metadata
from vidalign.store.schema import METADATA_KEY, concatenated, with_column, write_table

SCHEMA = pa.schema(
    {"video": pa.string(), "track": pa.int32(), "person": pa.int32(), "name": pa.string(), "rows_digest": pa.string()}
)


Digests = Mapping[str, str | None]  # by video, its `rows_digest`


class Person(NamedTuple):
    id: int
    name: str | None

    @property
    def label(self) -> str:
        return self.name or f"person {self.id}"


class Grouping(NamedTuple):
    """How the tracks were grouped."""

    embedder: str  # its file's SHA-256; empty where corrections alone have made the table
    chosen_threshold: float | None  # by the user
    threshold: float  # that the last run used
    next_person: int  # No id is ever given twice.
    embedder_file: str | None = None
    names: Sequence[tuple[int, str]] = ()  # by id, since a person can be without a row for a time
    absent: Sequence[int] = ()  # the people who had no embedding, so that new tracks could not be compared with them


class PeopleTable(NamedTuple):
    rows: pa.Table
    grouping: Grouping

    @property
    def names(self) -> dict[int, str]:
        named = self.rows.filter(self.rows["name"].is_valid())
        return dict(self.grouping.names) | dict(
            zip(named["person"].to_pylist(), named["name"].to_pylist(), strict=True)
        )


NOT_GROUPED = PeopleTable(SCHEMA.empty_table(), Grouping("", None, 0.0, 0))


class DamagedPeople(InputError):
    def __init__(self, path: Source, cause: str) -> None:
        super().__init__("lost_rows", f"{path}: {cause}; run `vidalign people` again to make it anew")
        self.path, self.cause = path, cause


def read_people(out: Source, file: str = PEOPLE_FILE) -> PeopleTable | None:
    if not (out / file).exists():
        return None
    rows, grouping = read_checked(out / file, SCHEMA)
    return PeopleTable(rows, Grouping(**grouping))


def read_grouped(out: Source) -> PeopleTable | None:
    """The table as `vidalign people` made it, without the corrections. Deleting `people` forgets its names here too."""
    with suppress(DamagedPeople):
        if grouped := read_people(out, GROUPED_FILE):
            if (out / PEOPLE_FILE).exists():
                return grouped
            unnamed = with_column(grouped.rows, "name", pa.nulls(len(grouped.rows), pa.string()))
            return PeopleTable(unnamed, grouped.grouping._replace(names=()))
    people = read_people(out)
    return people if people and people.grouping.embedder else None


def write_people(path: Path, people: PeopleTable) -> None:
    write_checked(path, people.rows, people.grouping._asdict())


def read_checked(path: Source, schema: pa.Schema) -> tuple[pa.Table, dict[str, Any]]:
    """What `write_checked` was given."""
    try:
        stored = json.loads(stored_metadata(path)[METADATA_KEY])
        rows = concatenated(row_groups(path, schema), schema)
        if _digest(rows, stored["grouping"]) == stored["digest"] and set(stored["grouping"]) <= set(Grouping._fields):
            return rows, stored["grouping"]
    except DamagedFile as damage:
        raise DamagedPeople(path, damage.cause) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise DamagedPeople(path, "it holds other rows than were written")


def write_checked(path: Path, rows: pa.Table, grouping: dict[str, Any]) -> None:
    stored = {"grouping": grouping, "digest": _digest(rows, grouping)}
    write_table(path, rows.replace_schema_metadata({METADATA_KEY: json.dumps(stored)}))


def still_true(rows: pa.Table, digests: Digests) -> pa.Table:
    """The rows that describe their video as it is now."""
    videos = rows["video"].unique()
    now = pa.array([digests.get(video) for video in videos.to_pylist()], pa.string())
    return rows.filter(pc.equal(now.take(pc.index_in(rows["video"], videos)), rows["rows_digest"]))


def in_order(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables).sort_by([("video", "ascending"), ("track", "ascending")])


def by_video(rows: pa.Table) -> dict[str, dict[int, Person]]:
    """For each video, the person of each track that has one."""
    found: dict[str, dict[int, Person]] = {}
    columns = (rows[name].to_pylist() for name in ("video", "track", "person", "name"))
    for video, track, person, name in zip(*columns, strict=True):
        if person is not None:
            found.setdefault(video, {})[track] = Person(person, name)
    return found


def _digest(rows: pa.Table, grouping: dict[str, Any]) -> str:
    tally = RowTally()
    tally.add_text(json.dumps(list(grouping.values())))
    if len(rows):
        tally.add(encode_columns(rows.select([*rows.column_names[1:], "video"])))
    return tally.digest
