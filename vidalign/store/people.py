"""The `people` table: one file, whose rows each carry the digest of the rows that they describe."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vidalign.errors import InputError
from vidalign.files import Source
from vidalign.store.digests import RowTally, encode_rows
from vidalign.store.layout import PEOPLE_FILE
from vidalign.store.reading import DamagedFile, row_groups, stored_metadata
from vidalign.store.schema import METADATA_KEY, concatenated, write_table

SCHEMA = pa.schema(
    {"video": pa.string(), "track": pa.int32(), "person": pa.int32(), "name": pa.string(), "rows_digest": pa.string()}
)


class Person(NamedTuple):
    id: int
    name: str | None

    @property
    def label(self) -> str:
        return self.name or f"person {self.id}"


class Grouping(NamedTuple):
    """How the tracks were grouped."""

    embedder: str  # its file's SHA-256
    chosen_threshold: float | None  # by the user
    threshold: float  # that the last run used
    next_person: int  # No id is ever given twice.


class PeopleTable(NamedTuple):
    rows: pa.Table
    grouping: Grouping


class DamagedPeople(InputError):
    def __init__(self, path: Source, cause: str) -> None:
        super().__init__("lost_rows", f"{path}: {cause}; run `vidalign people` again to make it anew")
        self.path, self.cause = path, cause


def read_people(out: Source) -> PeopleTable | None:
    path = out / PEOPLE_FILE
    if not path.exists():
        return None
    try:
        stored = json.loads(stored_metadata(path)[METADATA_KEY])
        people = PeopleTable(concatenated(row_groups(path, SCHEMA), SCHEMA), Grouping(**stored["grouping"]))
        if _digest(people) == stored["digest"]:
            return people
    except DamagedFile as damage:
        raise DamagedPeople(path, damage.cause) from None
    except (ValueError, KeyError, TypeError):
        pass
    raise DamagedPeople(path, "it holds other rows than were written")


def write_people(path: Path, people: PeopleTable) -> None:
    stored = {"grouping": people.grouping._asdict(), "digest": _digest(people)}
    write_table(path, people.rows.replace_schema_metadata({METADATA_KEY: json.dumps(stored)}))


def still_true(rows: pa.Table, digests: Mapping[str, str | None]) -> pa.Table:
    """Without the rows of those videos that now have another digest. Videos that are not listed stay."""
    pairs = zip(rows["video"].to_pylist(), rows["rows_digest"].to_pylist(), strict=True)
    return rows.filter(pa.array([digests.get(video, digest) == digest for video, digest in pairs], pa.bool_()))


def by_video(rows: pa.Table) -> dict[str, dict[int, Person]]:
    """For each video, the person of each track that has one."""
    found: dict[str, dict[int, Person]] = {}
    columns = (rows[name].to_pylist() for name in ("video", "track", "person", "name"))
    for video, track, person, name in zip(*columns, strict=True):
        if person is not None:
            found.setdefault(video, {})[track] = Person(person, name)
    return found


def _digest(people: PeopleTable) -> str:
    tally = RowTally()
    tally.add(np.frombuffer(json.dumps(people.grouping).encode(), np.uint8))
    if len(people.rows):
        tally.add(encode_rows(people.rows.append_column("key", people.rows["video"])))  # It leaves the first out.
    return tally.digest
