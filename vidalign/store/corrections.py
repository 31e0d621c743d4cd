"""The table `corrections`: what a person has asked for, and the places of the faces that they meant."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vidalign.errors import VidalignError
from vidalign.sources.source import Source
from vidalign.store.layout import CORRECTIONS_FILE, SPARE_CORRECTIONS_FILE
from vidalign.store.reading import DamagedFile, row_groups, stored_metadata
from vidalign.store.schema import METADATA_KEY, concatenated, write_table

TO_ROWS = ("drop", "split", "join", "points", "face")  # the actions that change a video's rows
TO_PEOPLE = ("name", "merge", "move")
NUMBERS = pa.list_(pa.field("element", pa.float32()))
SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "action": pa.string(),
        "video": pa.string(),
        "track": pa.int32(),
        "other_track": pa.int32(),
        "first_frame": pa.int64(),
        "last_frame": pa.int64(),
        "person": pa.int32(),
        "other_person": pa.int32(),
        "name": pa.string(),
        "frame": pa.int64(),
        "points": pa.list_(pa.field("element", NUMBERS)),
        "box": NUMBERS,
        "found": pa.bool_(),
        "tracks": pa.list_(pa.field("element", pa.int32())),
        "new_track": pa.int32(),
        "new_person": pa.int32(),
        "previous_frame": pa.int64(),
        "next_frame": pa.int64(),
        "fingerprint": pa.string(),
        "places": pa.binary(),
        "other_places": pa.binary(),
        "added": pa.binary(),
        "origin": pa.string(),
    }
)


@dataclass(frozen=True)
class Request:
    """A correction as a person states it, with the ids that the result has then."""

    action: str
    video: str | None = None
    track: int | None = None
    other_track: int | None = None
    first_frame: int | None = None
    last_frame: int | None = None
    person: int | None = None
    other_person: int | None = None
    name: str | None = None
    frame: int | None = None
    points: Any = None  # (points, 2), kept as tuples
    box: Any = None  # x, y, width and height

    def __post_init__(self) -> None:
        if self.points is not None:
            object.__setattr__(self, "points", tuple(map(tuple, np.array(self.points, np.float32, ndmin=2).tolist())))
        if self.box is not None:
            object.__setattr__(self, "box", tuple(np.array(self.box, np.float32).ravel().tolist()))

    @property
    def described(self) -> str:
        names = (field.name for field in fields(Request) if field.name not in ("action", "points", "box"))
        stated = ((name, getattr(self, name)) for name in names)
        return f"{self.action}: " + ", ".join(f"{name} {value}" for name, value in stated if value is not None)


@dataclass(frozen=True)
class Correction(Request):
    id: int = 0
    found: bool = True  # whether its face is in the result now
    tracks: tuple[int, ...] = ()  # that it touches now
    new_track: int | None = None  # that it has made
    new_person: int | None = None
    # The nearest frames of its track whose points came with it. It is carried as far as those.
    previous_frame: int | None = None
    next_frame: int | None = None
    fingerprint: str | None = None  # of the video's file, since a place means nothing in other footage
    places: bytes = b""  # packed boxes of the rows that `track` meant
    other_places: bytes = b""  # and `other_track`
    added: bytes = b""  # of the rows that following its face has made, where there were none
    origin: str | None = None  # digests of the file and of the row that it came from

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "tracks", tuple(self.tracks))

    @property
    def request(self) -> Request:
        return Request(**{field.name: getattr(self, field.name) for field in fields(Request)})


class Corrections(NamedTuple):
    """Those in force, in the order in which they apply."""

    rows: pa.Table = SCHEMA.empty_table()
    next_id: int = 1  # No id is ever given twice.

    def only(self, actions: Collection[str] = (), videos: Collection[str] | None = None) -> "Corrections":
        rows = self.rows
        if actions and len(rows):
            rows = rows.filter(pc.is_in(rows["action"], pa.array(list(actions))))
        if videos is not None and len(rows):
            rows = rows.filter(pc.is_in(rows["video"], pa.array(list(videos), pa.string())))
        return self._replace(rows=rows)

    def chosen(self, actions: Collection[str] = (), videos: Collection[str] | None = None) -> list[Correction]:
        return [Correction(**row) for row in self.only(actions, videos).rows.to_pylist()]

    def with_ids(self, ids: Collection[int]) -> list[Correction]:
        return Corrections(self.rows.filter(self._is_among(ids))).chosen()

    def without(self, ids: Collection[int]) -> "Corrections":
        return self._replace(rows=self.rows.filter(pc.invert(self._is_among(ids))))

    def updated(self, corrections: Iterable[Correction]) -> "Corrections":
        """With these added, or in place of those that have their ids."""
        by_id = {correction.id: vars(correction) for correction in corrections}
        rows = pa.concat_tables([self.without(by_id).rows, pa.Table.from_pylist(list(by_id.values()), SCHEMA)])
        return Corrections(rows.sort_by("id"), max(self.next_id, 1 + max(by_id, default=0)))

    def _is_among(self, ids: Collection[int]) -> pa.Array:
        return pc.is_in(self.rows["id"], pa.array(list(ids), pa.int32()))


def by_video(corrections: Iterable[Correction]) -> dict[str, list[Correction]]:
    found: dict[str, list[Correction]] = {}
    for correction in corrections:
        if correction.video is not None:
            found.setdefault(correction.video, []).append(correction)
    return found


def read_corrections(out: Source) -> Corrections:
    """From the table's file, or else from its spare copy."""
    damage = None
    for file in out / CORRECTIONS_FILE, out / SPARE_CORRECTIONS_FILE:
        try:
            if file.exists():
                return _read(file)
        except DamagedFile as error:
            damage = damage or error
    if damage:
        raise VidalignError(
            f"{damage.path}: {damage.cause}, and there is no sound copy. Restore it; or to give up every correction, "
            f"delete it and {out / SPARE_CORRECTIONS_FILE}, and run `vidalign track --redo`"
        )
    return Corrections()


def damaged_copies(out: Source) -> list[DamagedFile]:
    files, damage = (out / CORRECTIONS_FILE, out / SPARE_CORRECTIONS_FILE), []
    for file in files if any(file.exists() for file in files) else ():
        try:
            _read(file)
        except DamagedFile as error:
            damage.append(error)
    return damage


def write_corrections(path: Path, corrections: Corrections) -> None:
    stored = {"next_id": corrections.next_id, "rows": len(corrections.rows)}
    write_table(path, corrections.rows.replace_schema_metadata({METADATA_KEY: json.dumps(stored)}))


def _read(file: Source) -> Corrections:
    rows = concatenated(row_groups(file, SCHEMA), SCHEMA)
    try:
        stored = json.loads(stored_metadata(file)[METADATA_KEY])
        if stored["rows"] == len(rows):
            return Corrections(rows, stored["next_id"])
    except (ValueError, KeyError, TypeError):
        pass
    raise DamagedFile(file, "it holds other rows than were written")
