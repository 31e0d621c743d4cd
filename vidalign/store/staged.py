"""A finished video on its way from a worker to the commit."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from vidalign.store.boxes import BOX_COLUMNS, Boxes
from vidalign.store.part import VideoRow
from vidalign.store.places import NewTracks
from vidalign.store.reading import row_groups


class StagedVideo(NamedTuple):
    """A short one's rows come along; a long one's are already in files."""

    row: VideoRow
    tables: dict[str, pa.Table]
    files: dict[str, Path]

    def new_tracks(self, schema: pa.Schema) -> NewTracks | None:
        if not self.row.get("tracks"):
            return None
        rows = row_groups(self.files["landmarks"], schema, BOX_COLUMNS) if self.files else [self.tables["landmarks"]]
        return NewTracks(self.row["video"], self.row["fingerprint"], self.row["rows_digest"], Boxes.of(rows))

    def __reduce__(self) -> tuple[Callable[..., "StagedVideo"], tuple[object, ...]]:
        """Pickle would take each column apart, which costs a small video more than writing it does."""
        streams = {name: _as_stream(rows) for name, rows in self.tables.items()}
        return _restaged, (self.row, streams, self.files)


def _as_stream(rows: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows.combine_chunks())
    return sink.getvalue()


def _restaged(row: VideoRow, streams: dict[str, pa.Buffer], files: dict[str, Path]) -> StagedVideo:
    return StagedVideo(row, {name: pa.ipc.open_stream(stream).read_all() for name, stream in streams.items()}, files)
