"""Takes one video's rows as they come: in memory while they are few, then in files."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from vidalign.store.catalog import new_stem
from vidalign.store.publisher import ROW_TABLES, Staged
from vidalign.store.schema import ROW_GROUP_BYTES, TableWriter
from vidalign.store.summary import TrackSummary
from vidalign.store.video_row import totals


class Spool(ExitStack):
    def __init__(self, video: str, schemas: dict[str, pa.Schema], folder: Path) -> None:
        super().__init__()
        self._video, self._schemas, self._folder = video, schemas, folder
        self._summary = TrackSummary()
        self._held: list[tuple[str, pa.Table]] = []
        self._files: dict[str, Path] = {}
        self._writers: dict[str, TableWriter] = {}
        self._bytes, self._last_frames = 0, schemas["frames"].empty_table()

    def add(self, frames: pa.Table, landmarks: pa.Table) -> None:
        self._summary.add(frames, landmarks)
        self._last_frames = frames
        self._keep("frames", frames)
        self._keep("landmarks", landmarks)

    def staged(self, row: dict[str, Any]) -> Staged:
        """Finish, completing the row of `videos`."""
        tracks = self._summary.table(self._video, self._schemas["tracks"])
        self._keep("tracks", tracks)
        self.close()
        names = {name for name, _ in self._held}
        tables = {name: pa.concat_tables(rows for table, rows in self._held if table == name) for name in names}
        return Staged(row | totals(self._last_frames, len(tracks)), tables, self._files)

    def _keep(self, table: str, rows: pa.Table) -> None:
        self._held.append((table, rows))
        self._bytes += rows.nbytes
        if self._bytes > ROW_GROUP_BYTES and not self._files:
            self._files = {name: self._folder / new_stem() for name in ROW_TABLES}
            for name, path in self._files.items():
                self._writers[name] = self.enter_context(TableWriter(path, self._schemas[name]))
        while self._files and self._held:
            name, rows = self._held.pop(0)
            self._writers[name].write(rows)
