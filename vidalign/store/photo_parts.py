"""Builds `align`'s table from parts, so that a run can be stopped, and does only the photos that are new or changed."""

import json
import shutil
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vidalign.errors import InputError, UsageError
from vidalign.files import replacing
from vidalign.geometry.arrays import Array
from vidalign.sources.source import Source, names_in
from vidalign.sources.state import FileState, size_and_time
from vidalign.store.keys import digest
from vidalign.store.layout import PART_FILE, new_stem
from vidalign.store.photo_table import PhotoTable
from vidalign.store.rows import face_columns
from vidalign.store.schema import METADATA_KEY, TableWriter, concatenated, open_native, write_table

BATCH_SECONDS = 10.0  # of work that a kill can cost
PHOTOS_A_WRITE = 20_000
MUST_AGREE = "format_version", "vidalign_version", "settings"


class PhotoFaces(NamedTuple):
    """A row for each face, the largest first."""

    points: Array  # (faces, points, 2)
    confidence: Array
    measures: dict[str, Array]


class AlignedPhoto(NamedTuple):
    name: str
    state: FileState
    faces: PhotoFaces


class PhotoParts:
    """The earlier table, and the parts in a hidden folder beside it."""

    def __init__(self, target: Path, schema: pa.Schema) -> None:
        self._target, self._schema = target, schema
        self._folder = target.with_name(f".{digest(ascii(target.name))}.parts")
        self._made = json.loads(schema.metadata[METADATA_KEY])
        parts = [self._folder / name for name in names_in(self._folder) if PART_FILE.fullmatch(name)]
        earlier = [table for path in (target, *parts) if (table := self._usable(path))]
        self._earlier: dict[str, list[tuple[Path, FileState]]] = defaultdict(list)
        for table in earlier:
            for photo, state in table.states.items():
                self._earlier[photo].append((table.path, state))
        # A photo without a face has no row, and is known by a digest of its name, size and time.
        self._earlier_faceless = {key for table in earlier for key in table.made.get("faceless", ())}
        self._file_of: dict[str, Path] = {}  # for each photo of the new table, the file that holds its rows
        self._faceless: list[str] = []
        self._waiting: list[AlignedPhoto] = []
        self._saved_faceless, self._saved_at = 0, time.monotonic()

    def keep(self, photo: str, path: Source) -> bool:
        """Take the photo's earlier rows into the new table, if it has any and is unchanged."""
        for file, state in self._earlier.pop(photo, ()):
            if state.describes(path):
                self._file_of[photo] = file
                return True
        with suppress(OSError, InputError):
            if self._earlier_faceless and (key := _key(photo, *size_and_time(path))) in self._earlier_faceless:
                self._faceless.append(key)
                return True
        return False

    def add(self, photo: AlignedPhoto) -> None:
        if len(photo.faces.points):
            self._waiting.append(photo)
        else:
            self._faceless.append(_key(photo.name, photo.state.bytes, photo.state.modified_ns))

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= BATCH_SECONDS:
            self.save()

    def save(self) -> None:
        faceless = self._faceless[self._saved_faceless :]
        if self._waiting or faceless:
            self._folder.mkdir(parents=True, exist_ok=True)
            part, rows = self._folder / f"{new_stem()}.parquet", _table(self._waiting, self._schema)
            with replacing(part) as partial:
                write_table(partial, rows.replace_schema_metadata(self._metadata(faceless)))
            self._file_of |= dict.fromkeys(rows["image"].to_pylist(), part)
        self._waiting, self._saved_faceless, self._saved_at = [], len(self._faceless), time.monotonic()

    def publish(self) -> None:
        """Replace the table, with its rows in the order of the names, whichever worker was first."""
        self.save()
        photos, schema = sorted(self._file_of), self._schema.with_metadata(self._metadata(sorted(self._faceless)))
        with replacing(self._target) as partial, TableWriter(partial, schema) as writer:
            for start in range(0, len(photos), PHOTOS_A_WRITE):
                by_file = defaultdict(list)
                for photo in photos[start : start + PHOTOS_A_WRITE]:
                    by_file[self._file_of[photo]].append(photo)
                rows = concatenated((_rows_of(file, some) for file, some in by_file.items()), schema)
                writer.write(rows.sort_by([("image", "ascending"), ("face", "ascending")]))
        shutil.rmtree(self._folder, ignore_errors=True)

    def _usable(self, path: Path) -> PhotoTable | None:
        """One that is damaged, or was made differently, is as good as none."""
        with suppress(UsageError):
            table = PhotoTable(path)
            if table.schema.equals(self._schema) and all(table.made.get(key) == self._made[key] for key in MUST_AGREE):
                table.verify()
                return table
        return None

    def _metadata(self, faceless: list[str]) -> dict[bytes, str]:
        return {METADATA_KEY: json.dumps(self._made | {"faceless": faceless})}


def _table(photos: list[AlignedPhoto], schema: pa.Schema) -> pa.Table:
    if not photos:
        return schema.empty_table()
    rows = [(photo.name, face, *photo.state) for photo in photos for face in range(len(photo.faces.points))]
    columns = dict(zip(("image", "face", *FileState._fields), zip(*rows, strict=True), strict=True))
    points, confidence, measures = zip(*(photo.faces for photo in photos), strict=True)
    joined = {name: np.concatenate([some[name] for some in measures]) for name in measures[0]}
    faces = {"confidence": np.concatenate(confidence)} | face_columns(np.concatenate(points), joined)
    return pa.table(columns | faces, schema=schema)


def _key(photo: str, size: int | None, modified_ns: int | None) -> str:
    return digest(f"{size} {modified_ns} {photo}")[:12]


def _rows_of(path: Path, photos: list[str]) -> pa.Table:
    """`photos` are in order, so that only the row groups between the first and the last need be read."""
    with open_native(path, "rb") as file:
        is_between = (pc.field("image") >= photos[0]) & (pc.field("image") <= photos[-1])
        rows = pq.read_table(file, filters=is_between, use_threads=False, pre_buffer=False)
    return rows.filter(pc.is_in(rows["image"], pa.array(photos)))
