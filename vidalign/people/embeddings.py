"""A result's `embeddings` folder: biometric data, kept only so that the next run need not decode again."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from vidalign.files import replacing
from vidalign.store.catalog import Catalog
from vidalign.store.layout import EMBEDDINGS, new_stem, stems_in, table_file
from vidalign.store.part import only_videos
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
KEY = ["video", "rows_digest", "embedder"]
BATCH_SECONDS = 10.0  # of work that a kill can cost
ROWS_A_WRITE = 4096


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

    def videos(self, catalog: Catalog) -> set[str]:
        """Those that are embedded as they are now."""
        files = self._sound_files(stems_in(self._out, EMBEDDINGS))
        return {video for rows in files for video in self._current(rows, catalog)}

    def gathered(self, catalog: Catalog) -> pa.Table:
        """Under the result's lock, every current row, by video and track. One file of them replaces all the others."""
        stems = stems_in(self._out, EMBEDDINGS)
        found: set[str] = set()
        tables, rows_read = [], 0
        for rows in self._sound_files(stems):
            videos = self._current(rows, catalog) - found
            tables.append(only_videos(rows, videos))
            found |= videos
            rows_read += len(rows)
        gathered = concatenated(tables, SCHEMA).sort_by([("video", "ascending"), ("track", "ascending")])
        if len(stems) > 1 or len(tables) < len(stems) or rows_read > len(gathered):
            self._write(gathered)
            for stem in stems:
                table_file(self._out, EMBEDDINGS, stem).unlink(missing_ok=True)
        return gathered

    def _current(self, rows: pa.Table, catalog: Catalog) -> set[str]:
        keys = zip(*(rows[name].to_pylist() for name in KEY), strict=True)
        return {
            video
            for video, digest, embedder in keys
            if embedder == self._embedder and video in catalog.videos and catalog.videos[video].rows_digest == digest
        }

    def _sound_files(self, stems: set[str]) -> Iterator[pa.Table]:
        for stem in sorted(stems):
            with suppress(DamagedFile):  # Its videos are embedded again.
                yield concatenated(row_groups(table_file(self._out, EMBEDDINGS, stem), SCHEMA), SCHEMA)

    def _write(self, rows: pa.Table) -> None:
        path = table_file(self._out, EMBEDDINGS, new_stem())
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as partial, TableWriter(partial, SCHEMA) as writer:
            for start in range(0, len(rows), ROWS_A_WRITE):
                writer.write(rows.slice(start, ROWS_A_WRITE))
