"""Reads the table that `vidalign align` wrote, a photo at a time."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.errors import UsageError
from vidalign.export.outputs import export_names
from vidalign.markup import IBUG
from vidalign.models.terms import Terms
from vidalign.sources.kinds import ending_of
from vidalign.sources.names import file_of, possible_roots, relative_path, unescape
from vidalign.sources.source import Location, Source, local_path, source_at
from vidalign.store.arrays import Landmarks
from vidalign.store.keys import digest
from vidalign.store.manifest import model_name
from vidalign.store.schema import MEASURE_TYPES, METADATA_KEY, open_native

PROBES = 20  # photos that are looked for, to tell which folder holds them


def is_photo_table(out: Location) -> bool:
    """A result of `track` is a folder."""
    return os.path.isfile(out) or (ending_of(os.fsdecode(out)) == ".parquet" and not os.path.isdir(out))


class PhotoTable:
    def __init__(self, table: Location, root: Location | None) -> None:
        self.path = Path(local_path(table))
        with self._opened() as file:
            schema = file.schema_arrow
            made = json.loads((schema.metadata or {})[METADATA_KEY])
            self.points: int = schema.field("x").type.list_size
            self.terms = Terms.of(made.get("terms", ()), model_name(made["settings"]["model"]))
            batches = file.iter_batches(columns=["image"])
            photos = [photo for photo, _ in groupby(name for rows in batches for name in rows["image"].to_pylist())]
            if len(set(photos)) < len(photos):
                raise ValueError("the rows of a photo must stand together")
            for photo in photos:
                relative_path(photo)
        self.ibug = self.points == IBUG.points
        self.names = export_names(photos)  # by photo, what its exported file is called
        self.owners = (digest(ascii(str(self.path.resolve()))),)
        self.root = self._find_root(made) if root is None else source_at(root)

    def __iter__(self) -> Iterator[tuple[str, Landmarks]]:
        """Each photo with its faces, as a video of one frame whose tracks are the faces' numbers."""
        for photo, parts in groupby(self._runs(), key=lambda run: run[0]):
            yield photo, Landmarks.joined([faces for _, faces in parts])

    def _runs(self) -> Iterator[tuple[str, Landmarks]]:
        with self._opened() as file:
            for rows in file.iter_batches(batch_size=4096):
                faces, start = _landmarks(rows), 0
                for photo, run in groupby(rows["image"].to_pylist()):
                    stop = start + len(list(run))
                    yield photo, faces[start:stop]
                    start = stop

    def _find_root(self, made: dict[str, str]) -> Source:
        """The photos have moved with the table, or stayed where they were. An older table does not say where."""
        stored = unescape(made.get("root", os.curdir)), unescape(made.get("root_from_table", ""))
        roots = map(source_at, possible_roots(self.path.parent, *stored))
        probes = list(islice(self.names, PROBES))
        return max(roots, key=lambda root: sum(os.path.exists(str(file_of(root, photo))) for photo in probes))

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
