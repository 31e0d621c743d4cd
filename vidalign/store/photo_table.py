"""The table that `vidalign align` writes, and reads a photo at a time."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vidalign import __version__
from vidalign.errors import UsageError
from vidalign.geometry.markup import IBUG
from vidalign.measures import PHOTO_COLUMNS
from vidalign.models.terms import Terms
from vidalign.sources.kinds import VIDEO_ENDINGS, ending_of
from vidalign.sources.names import escape, possible_roots, relative_path, unescape
from vidalign.sources.source import Location, Source
from vidalign.sources.state import FileState
from vidalign.store.arrays import Landmarks
from vidalign.store.manifest import Manifest, model_name
from vidalign.store.roots import find_root
from vidalign.store.schema import BOX, MEASURE_TYPES, METADATA_KEY, open_native

SETTINGS = ("model", "detector", "refine", "min_face")  # those that apply to photos


def photo_schema(manifest: Manifest, terms: Terms) -> pa.Schema:
    landmarks, videos = manifest.schemas["landmarks"], manifest.schemas["videos"]
    measures = [column.name for column in PHOTO_COLUMNS]
    faces = [landmarks.field(name) for name in ("x", "y", "confidence", *BOX, *measures)]
    made = {
        "format_version": manifest.format_version,
        "vidalign_version": __version__,
        "settings": {name: manifest.settings[name] for name in SETTINGS},
        "terms": terms.names,
        "root": escape(manifest.root),
        "root_from_table": escape(manifest.root_from_result),
    }
    fields = [("image", pa.string()), ("face", pa.int32()), *faces, *map(videos.field, FileState._fields)]
    return pa.schema(fields, {METADATA_KEY: json.dumps(made)})


def is_photo_table(out: Location) -> bool:
    """A result of `track` is a folder. A video is neither, and opening it as a result says what to do."""
    ending = ending_of(os.fsdecode(out))
    return (os.path.isfile(out) and ending not in VIDEO_ENDINGS) or (ending == ".parquet" and not os.path.isdir(out))


class PhotoTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            self.schema = file.schema_arrow
            self.made = json.loads((self.schema.metadata or {})[METADATA_KEY])
            self.points: int = self.schema.field("x").type.list_size
            self.terms = Terms.of(self.made.get("terms", ()), model_name(self.made["settings"]["model"]))
            self.states = dict(_states(file))  # by photo, its file as it was read; unknown before format 3
        self.ibug = self.points == IBUG.points

    def find_root(self, given: Source | None) -> str:
        """The folder that holds the photos now. A table of format 1 does not say where they were."""
        stored = unescape(self.made.get("root", os.curdir)), unescape(self.made.get("root_from_table", ""))
        return find_root(self.path, possible_roots(self.path.parent, *stored), self.states, given)

    def __iter__(self) -> Iterator[tuple[str, Landmarks]]:
        """Each photo with its faces, as a video of one frame whose tracks are the faces' numbers."""
        for photo, parts in groupby(self._runs(), key=lambda run: run[0]):
            yield photo, Landmarks.joined([faces for _, faces in parts])

    def verify(self) -> None:
        """Raise if any page is damaged."""
        with self._opened() as file:
            for _ in file.iter_batches(batch_size=4096):
                pass

    def _runs(self) -> Iterator[tuple[str, Landmarks]]:
        with self._opened() as file:
            for rows in file.iter_batches(batch_size=4096):
                faces, start = _landmarks(rows), 0
                for photo, run in groupby(rows["image"].to_pylist()):
                    stop = start + len(list(run))
                    yield photo, faces[start:stop]
                    start = stop

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        if not self.path.is_file():
            raise UsageError(f"{self.path}: no such file")
        try:
            with open_native(self.path, "rb") as file:
                yield pq.ParquetFile(file, page_checksum_verification=True)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
            raise UsageError(
                f"{self.path}: not a table that `vidalign align` wrote, or damaged ({error}); "
                "for videos, name the folder that `vidalign track` wrote"
            ) from error


def _states(file: pq.ParquetFile) -> Iterator[tuple[str, FileState]]:
    columns = [name for name in ("image", *FileState._fields) if name in file.schema_arrow.names]
    rows = (tuple(row.values()) for batch in file.iter_batches(columns=columns) for row in batch.to_pylist())
    seen = set()
    for (photo, *state), _ in groupby(rows):
        relative_path(photo)
        if photo in seen:
            raise ValueError("the rows of a photo must stand together")
        seen.add(photo)
        yield photo, FileState(*state)


def _landmarks(rows: pa.RecordBatch) -> Landmarks:
    count = len(rows)
    x, y = (rows[axis].flatten().to_numpy().reshape(count, -1) for axis in "xy")
    measures = {
        name: rows[name].to_numpy(zero_copy_only=False) if name in rows.column_names else np.full(count, np.nan)
        for name in MEASURE_TYPES
    }
    return Landmarks(
        frame=np.zeros(count, int),
        time=np.zeros(count),
        track=rows["face"].to_numpy(),
        points=np.stack([x, y], axis=-1),
        confidence=rows["confidence"].to_numpy(),
        source=np.full(count, "detected"),
        **measures,
    )
