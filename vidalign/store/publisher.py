"""Creates a result, and commits finished videos to it in batches."""

import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from vidalign.errors import UsageError
from vidalign.store.catalog import Catalog, new_stem, table_file
from vidalign.store.manifest import NAME, Manifest
from vidalign.store.reading import row_groups
from vidalign.store.schema import TABLES, TableWriter, write_table
from vidalign.store.workspace import Step, Workspace

BATCH_VIDEOS, BATCH_SECONDS, BATCH_BYTES = 256, 10.0, 48 << 20
ROW_TABLES = TABLES[:-1]


class Staged(NamedTuple):
    """A finished video. A short one's rows come along; a long one's are already in files."""

    row: dict[str, Any]  # of `videos`
    tables: dict[str, pa.Table]
    files: dict[str, Path]


def check_vacant(out: Path) -> None:
    """Refuse a folder where a new result would mix with someone's files."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out}: is a file; -o takes a folder")
    for table in TABLES:
        if (out / table).exists() and any(not name.match("part-*.parquet") for name in (out / table).iterdir()):
            raise UsageError(f"{out / table}: holds files that vidalign did not write; choose another -o")


class Publisher:
    def __init__(self, out: Path, workspace: Workspace, wanted: Manifest) -> None:
        """Open the result, making it as `wanted` says if no job has yet."""
        self._out, self._workspace = out, workspace
        self._waiting: list[tuple[Staged, str | None]] = []
        self._since, self._bytes = 0.0, 0
        self.catalog = Catalog(out)
        with workspace.locked():
            if not (out / NAME).exists():
                self._create(wanted)
            self.manifest = Manifest.read(out)
        self.manifest.require_same(wanted, out)
        self._schemas = self.manifest.schemas()
        self.catalog.refresh()  # The bulk of it, while other jobs may publish.
        self.refresh()

    def refresh(self) -> None:
        with self._workspace.locked():
            self.catalog.refresh()

    def move_root(self, root: str) -> None:
        moved = self.manifest.rooted(root, self._out)
        if moved != self.manifest:
            with self._workspace.locked():
                self._workspace.commit([self._stage_manifest(moved)])
            self.manifest = moved

    def add(self, video: Staged, replaces: str | None) -> None:
        """`replaces` is the stem that held the video when this job chose to do it."""
        if not self._waiting:
            self._since = time.monotonic()
        self._waiting.append((video, replaces))
        self._bytes += sum(table.nbytes for table in video.tables.values())
        if video.files or len(self._waiting) >= BATCH_VIDEOS or self._bytes >= BATCH_BYTES:
            self.flush()

    def flush_if_due(self) -> None:
        if self._waiting and time.monotonic() - self._since >= BATCH_SECONDS:
            self.flush()

    def flush(self, timeout: float = -1) -> None:
        if not self._waiting:
            return
        with self._workspace.locked(timeout):
            self.catalog.refresh()
            videos = sorted(
                (v for v, replaces in self._waiting if self._wanted(v, replaces)), key=lambda v: v.row["video"]
            )
            steps = self._removals([video.row["video"] for video in videos])
            for batch in [
                [video for video in videos if not video.files],
                *([video] for video in videos if video.files),
            ]:
                steps += self._additions(batch) if batch else []
            self._workspace.commit(steps)
            self.catalog.refresh()
        for file in (file for video, _ in self._waiting for file in video.files.values()):
            file.unlink(missing_ok=True)
        self._waiting, self._bytes = [], 0

    def _wanted(self, video: Staged, replaces: str | None) -> bool:
        entry = self.catalog.entries.get(video.row["video"])
        if entry is None:
            return True
        if video.row["status"] == "failed" and entry.status != "failed":
            # A file that is away for now, or a crash, must not cost the rows that the same file gave before.
            return entry.stem == replaces and video.row["fingerprint"] not in (None, entry.state.fingerprint)
        return entry.stem == replaces or entry.status == "failed"  # Else another job has published it meanwhile.

    def _removals(self, videos: list[str]) -> list[Step]:
        """Take the videos' old rows out, uncommitting them first, so that no reader ever sees a video twice."""
        leaving = defaultdict(set)
        for video in videos:
            if video in self.catalog.entries:
                leaving[self.catalog.entries[video].stem].add(video)
        steps: list[Step] = []
        for stem, gone in leaving.items():
            groups = row_groups(table_file(self._out, "videos", stem), ["video"])
            staying = {video for group in groups for video in group["video"].to_pylist()} - gone
            for table in reversed(TABLES):
                old, new = table_file(self._out, table, stem), self._scratch()
                if staying:
                    with TableWriter(new, self._schemas[table]) as writer:
                        for group in row_groups(old, videos=staying):
                            writer.write(group)
                steps.append((new if staying else None, old))
        return steps

    def _additions(self, videos: list[Staged]) -> list[Step]:
        files = videos[0].files or {table: self._scratch() for table in ROW_TABLES}
        if not videos[0].files:
            with ExitStack() as stack:
                writers = {
                    table: stack.enter_context(TableWriter(files[table], self._schemas[table])) for table in files
                }
                for table, rows in (item for video in videos for item in video.tables.items()):
                    writers[table].write(rows)
        files = files | {"videos": self._scratch()}
        write_table(files["videos"], pa.Table.from_pylist([video.row for video in videos], self._schemas["videos"]))
        stem = new_stem()
        return [(files[table], table_file(self._out, table, stem)) for table in TABLES]

    def _create(self, manifest: Manifest) -> None:
        """Each table gets a file without rows, which stays, so that every reader finds its schema."""
        self._schemas = manifest.schemas()
        stem, steps = new_stem(), list[Step]()
        for table in TABLES:
            (self._out / table).mkdir(exist_ok=True)
            if any((self._out / table).iterdir()):
                raise UsageError(f"{self._out}: holds tables but no {NAME}; restore that file, or choose another -o")
            write_table(empty := self._scratch(), self._schemas[table].empty_table())
            steps.append((empty, table_file(self._out, table, stem)))
        self._workspace.commit([*steps, self._stage_manifest(manifest)])

    def _stage_manifest(self, manifest: Manifest) -> Step:
        (staged := self._scratch()).write_text(manifest.text())
        return staged, self._out / NAME

    def _scratch(self) -> Path:
        return self._workspace.folder / new_stem()
