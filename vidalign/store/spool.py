"""Takes one video's rows as they come: in memory while they are few, then in files."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from vidalign.measures.declaration import TrackValues
from vidalign.store.digests import RowTally, encode_rows, rows_digest
from vidalign.store.layout import new_stem
from vidalign.store.part import VideoRow
from vidalign.store.rows import FrameRows
from vidalign.store.schema import ROW_GROUP_BYTES, ROW_TABLES, TableWriter, concatenated
from vidalign.store.staged import StagedVideo
from vidalign.store.summary import VideoSummary


class Spool(ExitStack):
    def __init__(
        self,
        video: str,
        schemas: dict[str, pa.Schema],
        folder: Path | None,
        outbox: Callable[[Path], Path] = lambda folder: folder,
    ) -> None:
        """Without a folder, every row stays in memory. `outbox` gives where to write the files that are to be in it."""
        super().__init__()
        self._video, self._schemas, self._folder, self._outbox = video, schemas, folder, outbox
        self._summary = VideoSummary()
        self._tallies = {table: RowTally() for table in ROW_TABLES}
        self._held: dict[str, list[pa.Table]] = {table: [] for table in ROW_TABLES}
        self._bytes = 0
        self._files: dict[str, Path] = {}
        self._writers: dict[str, TableWriter] = {}
        self.push(self._discard_on_error)

    def add(self, rows: FrameRows) -> None:
        self._summary.add(rows)
        self._keep("frames", rows.frames)
        self._keep("landmarks", rows.landmarks)

    def staged(self, row: VideoRow, measured: Sequence[TrackValues] = ()) -> StagedVideo:
        """Finish, completing the row of `videos`."""
        self._keep("tracks", self._summary.tracks(self._video, self._schemas["tracks"], measured))
        self.close()
        row = row | self._summary.totals() | {"rows_digest": rows_digest(self._tallies)}
        if self._folder is not None and self._files:
            return StagedVideo(row, {}, {table: self._folder / file.name for table, file in self._files.items()})
        return StagedVideo(
            row, {table: concatenated(held, self._schemas[table]) for table, held in self._held.items()}, {}
        )

    def _keep(self, table: str, rows: pa.Table) -> None:
        if not len(rows):
            return
        self._tallies[table].add(encode_rows(rows))
        self._held[table].append(rows)
        self._bytes += rows.nbytes
        if self._bytes > ROW_GROUP_BYTES and self._folder is not None and not self._files:
            self._files = {name: self._outbox(self._folder) / new_stem() for name in ROW_TABLES}
            for name, path in self._files.items():
                self._writers[name] = self.enter_context(TableWriter(path, self._schemas[name]))
        for name, writer in self._writers.items():
            while self._held[name]:
                writer.write(self._held[name].pop(0))

    def _discard_on_error(self, error: type[BaseException] | None, *_: object) -> None:
        if error is not None:
            for file in self._files.values():
                file.unlink(missing_ok=True)
