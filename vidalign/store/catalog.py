"""Which videos a result has committed, and in which parts."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vidalign.errors import UsageError
from vidalign.sources.names import file_of, relative_to, root_text
from vidalign.sources.source import Source, source_at
from vidalign.sources.state import FileState
from vidalign.store.journal import stems_in_transit
from vidalign.store.layout import stems_in, table_file
from vidalign.store.manifest import Manifest
from vidalign.store.part import Part
from vidalign.store.reading import DamagedFile
from vidalign.store.schema import ROW_TABLES

PROBES = 16  # videos by which a root is recognised
COLUMNS = ["video", "status", "error_code", "tracks", "model", "rows_digest", *FileState._fields]


class CommittedVideo(NamedTuple):
    stem: str
    status: str
    error_code: str | None
    state: FileState
    tracks: int
    model: str
    rows_digest: str | None


class Catalog:
    def __init__(self, out: Source, manifest: Manifest) -> None:
        self.out, self.manifest = out, manifest
        self.videos: dict[str, CommittedVideo] = {}
        self.unreadable: dict[str, DamagedFile] = {}  # the parts whose `videos` file is damaged
        self.repeated: dict[str, set[str]] = defaultdict(set)  # by part, videos that another one commits too
        self._stems_read: set[str] = set()

    def part(self, stem: str) -> Part:
        return Part(self.out, stem, self.manifest)

    def refresh(self) -> None:
        """Read the parts that are new. A video that is done again always goes to a new one, so the old need no look."""
        new_stems = stems_in(self.out, "videos") - self._stems_read
        for stem in sorted(new_stems):
            for video, committed in self._read(stem).items():
                earlier = self.videos.get(video)
                if earlier is not None and earlier.stem in new_stems and earlier.stem != stem:
                    self.repeated[earlier.stem].add(video)
                self.videos[video] = committed

    def forget(self, stem: str) -> None:
        """Have the next refresh read a part again."""
        self._stems_read.discard(stem)
        self.unreadable.pop(stem, None)
        self.repeated.pop(stem, None)

    def _read(self, stem: str) -> dict[str, CommittedVideo]:
        part, found = self.part(stem), {}
        columns = [name for name in COLUMNS if name in self.manifest.columns["videos"]]
        try:
            for group in part.row_groups("videos", columns):
                for row in group.to_pylist():
                    found[row["video"]] = _committed(stem, row, part.file("videos"))
        except DamagedFile as damage:
            if not damage.path.exists():  # A running job has just replaced its last video.
                return {}
            self.unreadable[stem], found = damage, {}
        self._stems_read.add(stem)
        return found

    def digests(self) -> dict[str, str | None]:
        return {video: committed.rows_digest for video, committed in self.videos.items()}

    def by_part(self) -> dict[str, list[str]]:
        held = defaultdict(list)
        for video in sorted(self.videos):
            held[self.videos[video].stem].append(video)
        return held

    def uncommitted_parts(self) -> dict[str, DamagedFile]:
        """The parts whose `videos` file is missing or damaged, but for those that a job is in the middle of."""
        with_rows = set().union(*(stems_in(self.out, table) for table in ROW_TABLES))
        found = dict(self.unreadable)
        for stem in sorted(with_rows - self._stems_read - stems_in_transit(self.out)):
            commit_file = table_file(self.out, "videos", stem)
            if not commit_file.exists() and any(table_file(self.out, table, stem).exists() for table in ROW_TABLES):
                found[stem] = DamagedFile(commit_file, "it is missing, so no commit accounts for the rows of that name")
        return found

    def find_root(self, given: Source | None, inputs: Sequence[str] = ()) -> str:
        """The folder that holds the result's videos now. A copy prefers the videos that were copied with it."""
        stored = self.manifest.roots(self.out)

        def fitness(root: str) -> tuple[bool, ...]:
            same, others = self._probe(root)
            holds_inputs = bool(inputs) and all(relative_to(path, root) is not None for path in inputs)
            return (
                holds_inputs and bool(same or others or not self.videos),
                same > 0,
                not same and root == self.manifest.root and os.path.isdir(root),
            )

        if given is None:
            return stored[0] if len(stored) == 1 else max(stored, key=fitness)
        root = root_text(given)
        if os.path.realpath(root) not in map(os.path.realpath, stored):
            same, others = self._probe(root)
            if len(others) > same:
                raise UsageError(
                    f"--root {given} holds other videos than {self.out} was made from, such as {others[0]}"
                )
        return root

    def _probe(self, root: str) -> tuple[int, list[str]]:
        """Of some videos spread through the result, how many lie under `root`, and which are other files there."""
        known = sorted(video for video, committed in self.videos.items() if committed.state.fingerprint)
        same, others = 0, []
        for video in known[:: max(1, len(known) // PROBES)]:
            found = FileState.of(file_of(source_at(root), video)).fingerprint
            if found == self.videos[video].state.fingerprint:
                same += 1
            elif found is not None:
                others.append(video)
        return same, others


def _committed(stem: str, row: dict, file: Source) -> CommittedVideo:
    if not row["video"] or row["status"] not in ("ok", "damaged", "failed") or not row["model"]:
        raise DamagedFile(file, "it holds a row that vidalign did not write")
    return CommittedVideo(
        stem=stem,
        status=sys.intern(row["status"]),
        error_code=row["error_code"],
        state=FileState(row["bytes"], row["modified_ns"], row["fingerprint"]),
        tracks=row["tracks"] or 0,
        model=sys.intern(row["model"]),
        rows_digest=row.get("rows_digest"),
    )
