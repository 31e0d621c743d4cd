"""A result's `embeddings` folder: biometric data, kept only so that the next run need not decode again."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from vidalign.files import replacing
from vidalign.store.in_use import PATIENCE, when_free
from vidalign.store.layout import EMBEDDINGS, new_stem, stems_in, table_file
from vidalign.store.part import only_videos
from vidalign.store.people import Digests, in_order, still_true
from vidalign.store.reading import DamagedFile, row_groups
from vidalign.store.schema import TableWriter, concatenated

SCHEMA = pa.schema(
    {
        "video": pa.string(),
        "rows_digest": pa.string(),
        "embedder": pa.string(),
        "track": pa.int32(),
        "frames": pa.int64(),
        "seen_with": pa.list_(pa.field("element", pa.int32())),  # the tracks that share a frame with it
        "embedding": pa.list_(pa.field("element", pa.float32())),  # null if it was never clear enough
    }
)
BATCH_SECONDS = 10.0  # of work that a kill can cost
ROWS_A_WRITE = 4096


class Embedded(NamedTuple):
    current: pa.Table  # by video and track
    former: pa.Table  # of videos that have been tracked anew since


class Embeddings:
    """Those of one embedder. A file is written whole, and holds all the tracks of each of its videos."""

    def __init__(self, out: Path, embedder: str) -> None:
        self._out, self._embedder = out, embedder
        self._waiting: list[pa.Table] = []
        self._flushed = time.monotonic()

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)

    def flush_if_due(self) -> None:
        if time.monotonic() - self._flushed >= BATCH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._write(concatenated(self._waiting, SCHEMA))
        self._waiting, self._flushed = [], time.monotonic()

    def videos(self, digests: Digests) -> set[str]:
        """Those that are embedded as they are now."""
        files = self._sound_files(stems_in(self._out, EMBEDDINGS))
        return {video for rows in files for video in still_true(self._of_embedder(rows), digests)["video"].to_pylist()}

    def gathered(self, digests: Digests) -> Embedded:
        """Under the result's lock. One file of the current rows replaces all the others."""
        stems = stems_in(self._out, EMBEDDINGS)
        found: set[str] = set()
        current, former, rows_read = [], [], 0
        for rows in self._sound_files(stems):
            rows_read += len(rows)
            rows = self._of_embedder(rows)
            up_to_date = still_true(rows, digests)
            videos = set(up_to_date["video"].to_pylist())
            current.append(only_videos(up_to_date, videos - found))
            former.append(only_videos(rows, set(rows["video"].to_pylist()) - videos))
            found |= videos
        gathered = Embedded(in_order([SCHEMA.empty_table(), *current]), concatenated(former, SCHEMA))
        if len(stems) > 1 or len(current) < len(stems) or rows_read > len(gathered.current):
            self._write(gathered.current)
            for stem in stems:
                file = table_file(self._out, EMBEDDINGS, stem)
                when_free(partial(file.unlink, missing_ok=True), file, PATIENCE)
        return gathered

    def _of_embedder(self, rows: pa.Table) -> pa.Table:
        return rows.filter(pc.equal(rows["embedder"], self._embedder))

    def _sound_files(self, stems: set[str]) -> Iterator[pa.Table]:
        for stem in sorted(stems):
            with suppress(DamagedFile):  # Its videos are embedded again.
                yield concatenated(row_groups(table_file(self._out, EMBEDDINGS, stem), SCHEMA), SCHEMA)

    def _write(self, rows: pa.Table) -> None:
        path = table_file(self._out, EMBEDDINGS, new_stem())
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file, TableWriter(file, SCHEMA) as writer:
            for start in range(0, len(rows), ROWS_A_WRITE):
                writer.write(rows.slice(start, ROWS_A_WRITE))
