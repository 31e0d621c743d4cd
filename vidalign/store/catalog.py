"""Which videos a result has committed, and in which parts."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vidalign.sources.source import Source
from vidalign.sources.state import FileState
from vidalign.store.journal import stems_in_transit
from vidalign.store.layout import stems_in, table_file
from vidalign.store.manifest import Manifest
from vidalign.store.part import Part
from vidalign.store.reading import DamagedFile
from vidalign.store.roots import find_root
from vidalign.store.schema import ROW_TABLES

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
        """The folder that holds the result's videos now."""
        states = {video: committed.state for video, committed in self.videos.items()}
        return find_root(self.out, self.manifest.roots(self.out), states, given, inputs)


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
