"""Creates a result, or opens and mends one, and commits finished videos to it in batches."""

import time
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from vidalign.errors import UsageError
from vidalign.sources.source import names_in
from vidalign.store.boxes import BOX_COLUMNS, Boxes
from vidalign.store.catalog import Catalog
from vidalign.store.health import suspect_parts
from vidalign.store.journal import Step
from vidalign.store.layout import PEOPLE_FILE, PLACES_FILE, SET_ASIDE, SUSPECTS, new_stem, stems_in, table_file
from vidalign.store.manifest import FORMAT_VERSION, NAME, Manifest
from vidalign.store.part import Inspection, PartWriter, VideoRow
from vidalign.store.people import DamagedPeople, PeopleTable, in_order, read_people, still_true, write_people
from vidalign.store.places import NewTracks, followed, places_for, write_places
from vidalign.store.reading import row_groups
from vidalign.store.salvage import drop_mended, salvage
from vidalign.store.schema import TABLES, write_table
from vidalign.store.upgrade import upgrade
from vidalign.store.workspace import Workspace

BATCH_VIDEOS, BATCH_SECONDS, BATCH_BYTES = 256, 10.0, 48 << 20


class StagedVideo(NamedTuple):
    """A finished video. A short one's rows come along; a long one's are already in files."""

    row: VideoRow
    tables: dict[str, pa.Table]
    files: dict[str, Path]

    def __reduce__(self) -> tuple[Callable[..., "StagedVideo"], tuple[object, ...]]:
        """Pickle would take each column apart, which costs a small video more than writing it does."""
        return _restaged, (self.row, {name: _as_stream(rows) for name, rows in self.tables.items()}, self.files)


def _as_stream(rows: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows.combine_chunks())
    return sink.getvalue()


def _restaged(row: VideoRow, streams: dict[str, pa.Buffer], files: dict[str, Path]) -> StagedVideo:
    return StagedVideo(row, {name: pa.ipc.open_stream(stream).read_all() for name, stream in streams.items()}, files)


def check_vacant(out: Path) -> None:
    """Refuse a folder where a new result would mix with someone's files."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out}: is a file; -o takes a folder")
    for table in TABLES:
        if (out / table).exists() and any(not name.match("part-*.parquet") for name in (out / table).iterdir()):
            raise UsageError(f"{out / table}: holds files that vidalign did not write; choose another -o")


def people_steps(out: Path, workspace: Workspace, people: PeopleTable, places: pa.Table) -> list[Step]:
    people_file, places_file = workspace.scratch_file(), workspace.scratch_file()
    write_people(people_file, people)
    write_places(places_file, places)
    return [Step(places_file, out / PLACES_FILE), Step(people_file, out / PEOPLE_FILE)]


class Publisher:
    def __init__(self, out: Path, workspace: Workspace, wanted: Manifest, say: Callable[[str], None]) -> None:
        """Open the result, making it as `wanted` says if no job has yet. One that exists is not changed."""
        self._out, self._workspace, self._say = out, workspace, say
        self._waiting: list[tuple[StagedVideo, str | None]] = []
        self._waiting_since, self._waiting_bytes = 0.0, 0
        self.lost_while_adding: list[str] = []  # videos whose damage showed only when their part was rewritten
        with workspace.locked():
            if not (out / NAME).exists():
                self._create(wanted)
            self.catalog = Catalog(out, Manifest.read(out))
        self.catalog.refresh()  # The bulk of it, while other jobs may publish.

    @property
    def manifest(self) -> Manifest:
        return self.catalog.manifest

    def prepare(self, root: str, model: str) -> None:
        """Make the result ready to be added to: in the present format, sound, and naming this root and model."""
        suspects = suspect_parts(self.catalog) if self.manifest.is_current else set()
        with self._workspace.locked():
            if not self.manifest.is_current:
                self._upgrade()
            self.catalog.refresh()
            for stem in sorted(suspects):
                self._mend(stem)
            if not all(stems_in(self._out, table) for table in TABLES):
                self._workspace.commit(self._addition([]))
            manifest = self.manifest.rooted(root, self._out)
            manifest = replace(manifest, settings=manifest.settings | {"model": model})
            if manifest != self.manifest:
                self._workspace.commit([self._manifest_step(manifest)])
                self.catalog.manifest = manifest

    def drop_missing(self, named: Container[str]) -> None:
        """Take out the rows of missing files that a job no longer names, such as a list's mistyped line."""

        def unnamed() -> list[str]:
            missing = (video for video, row in self.catalog.videos.items() if row.error_code == "missing")
            return [video for video in missing if video not in named]

        if unnamed() and not names_in(self._out / SET_ASIDE):  # Else a row may be the only sign that others were lost.
            with self._workspace.locked():
                self.catalog.refresh()
                self._workspace.commit(self._removals(videos := unnamed()))
            for video in videos:
                del self.catalog.videos[video]
            self._say(f"Rows taken out, of missing files that are no longer named: {len(videos):,}.")

    def add(self, video: StagedVideo, replaces: str | None) -> None:
        """`replaces` is the stem that held the video when this job chose to do it."""
        if not self._waiting:
            self._waiting_since = time.monotonic()
        self._waiting.append((video, replaces))
        self._waiting_bytes += sum(table.nbytes for table in video.tables.values())
        if video.files or len(self._waiting) >= BATCH_VIDEOS or self._waiting_bytes >= BATCH_BYTES:
            self.flush()

    def flush_if_due(self) -> None:
        if self._waiting and time.monotonic() - self._waiting_since >= BATCH_SECONDS:
            self.flush()

    def flush(self, timeout: float | None = None) -> None:
        if not self._waiting:
            return
        with self._workspace.locked(timeout):
            self.catalog.refresh()
            videos = [video for video, replaces in self._waiting if self._is_wanted(video, replaces)]
            videos.sort(key=lambda video: video.row["video"])
            # Between the old tracks and the new, so that not even an outside reader can join people to the wrong ones.
            of_people = self._people_steps(videos)
            steps = self._removals([video.row["video"] for video in videos]) + of_people
            if short_videos := [video for video in videos if not video.files]:
                steps += self._addition(short_videos)
            for video in videos:
                if video.files:
                    steps += self._addition_of_files(video)
            self._workspace.commit(steps)
            self.catalog.refresh()
            drop_mended(self._out, self.catalog)
        for video, _ in self._waiting:
            for file in video.files.values():
                file.unlink(missing_ok=True)
        self._waiting, self._waiting_bytes = [], 0

    def _is_wanted(self, video: StagedVideo, replaces: str | None) -> bool:
        committed = self.catalog.videos.get(video.row["video"])
        if committed is None:
            return True
        if video.row["status"] == "failed" and committed.status != "failed":
            # A file that is away for now, or a crash, must not cost the rows that the same file gave before.
            return committed.stem == replaces and video.row["fingerprint"] not in (None, committed.state.fingerprint)
        return committed.stem == replaces or committed.status == "failed"  # Else another job has done it meanwhile.

    def _upgrade(self) -> None:
        self.catalog = Catalog(self._out, Manifest.read(self._out))  # Another job may have come first.
        if not self.manifest.is_current:
            self._say(
                f"Upgrading {self._out} to result format {FORMAT_VERSION}. If it is stopped, the next run goes on."
            )
            self.catalog.refresh()
            self.catalog = Catalog(self._out, upgrade(self._out, self.catalog))

    def _mend(self, stem: str) -> None:
        part = self.catalog.part(stem)
        if any(part.file(table).exists() for table in TABLES):
            found = part.inspect()
            if found.damage or found.unlisted or stem in self.catalog.repeated:
                self._workspace.commit(self._rewriting(stem, found, leaving=set()))
            self.catalog.forget(stem)
            self.catalog.refresh()
        (self._out / SUSPECTS / stem).unlink(missing_ok=True)

    def _people_steps(self, videos: list[StagedVideo]) -> list[Step]:
        """People follow their faces to the new tracks, in the commit that replaces the old ones."""
        videos = [video for video in videos if video.row["video"] in self.catalog.videos]
        try:
            people = read_people(self._out) if videos else None
        except DamagedPeople as damage:
            self._say(str(damage))
            return [Step(None, self._out / PEOPLE_FILE)]
        if people is None:
            return []
        digests = dict(zip(people.rows["video"].to_pylist(), people.rows["rows_digest"].to_pylist(), strict=True))
        kept = still_true(people.rows, digests | {video.row["video"]: video.row.get("rows_digest") for video in videos})
        unchanged = set(kept["video"].to_pylist())
        changed = [video for video in videos if video.row.get("tracks") and video.row["video"] not in unchanged]
        if not changed and len(kept) == len(people.rows):
            return []
        places = places_for(people.rows, self.catalog)
        rows = in_order([kept, *followed(people, places, map(self._new_tracks, changed))])
        grouping = people.grouping._replace(names=list(people.names.items()))
        return people_steps(self._out, self._workspace, PeopleTable(rows, grouping), places)

    def _new_tracks(self, video: StagedVideo) -> NewTracks:
        if video.files:
            boxes = Boxes.of(row_groups(video.files["landmarks"], self.manifest.schemas["landmarks"], BOX_COLUMNS))
        else:
            boxes = Boxes.of([video.tables["landmarks"]])
        return NewTracks(video.row["video"], video.row["fingerprint"], video.row["rows_digest"], boxes)

    def _removals(self, videos: list[str]) -> list[Step]:
        """Take the videos' old rows out, so that no reader ever sees a video twice."""
        leaving = defaultdict(set)
        for video in videos:
            if video in self.catalog.videos:
                leaving[self.catalog.videos[video].stem].add(video)
        steps = []
        for stem, videos_there in leaving.items():
            steps += self._rewriting(stem, self.catalog.part(stem).inspect(), videos_there)
        return steps

    def _rewriting(self, stem: str, found: Inspection, leaving: set[str]) -> list[Step]:
        """The `videos` file goes first, which uncommits the rows that then go."""
        part, files = self.catalog.part(stem), self._workspace.scratch_part()
        kept, lost = salvage(part, found, self.catalog, files, self.manifest, leaving)
        if lost:
            self.catalog.forget(stem)
            if leaving:
                self.lost_while_adding += lost
            self._say(f"{found.damage[0].path}: {found.damage[0].cause}. Videos to track again: {len(lost):,}.")
        if kept or lost or not (found.sound or found.hit or found.unlisted):  # A part that was empty stays.
            return [Step(files[table], table_file(self._out, table, stem)) for table in reversed(TABLES)]
        for file in files.values():
            file.unlink()
        return [Step(None, table_file(self._out, table, stem)) for table in reversed(TABLES)]

    def _addition(self, videos: list[StagedVideo], manifest: Manifest | None = None) -> list[Step]:
        files = self._workspace.scratch_part()
        with PartWriter(files, manifest or self.manifest) as writer:
            for video in videos:
                writer.add(video.row, video.tables)
        return self._new_part(files)

    def _addition_of_files(self, video: StagedVideo) -> list[Step]:
        files = video.files | {"videos": self._workspace.scratch_file()}
        write_table(files["videos"], pa.Table.from_pylist([video.row], self.manifest.schemas["videos"]))
        return self._new_part(files)

    def _new_part(self, files: dict[str, Path]) -> list[Step]:
        stem = new_stem()
        return [Step(files[table], table_file(self._out, table, stem)) for table in TABLES]

    def _create(self, manifest: Manifest) -> None:
        """Each table gets a file without rows, which stays, so that every reader finds its schema."""
        if any(names_in(self._out / table) for table in TABLES):
            raise UsageError(f"{self._out}: holds tables but no {NAME}; restore that file, or choose another -o")
        self._workspace.commit([*self._addition([], manifest), self._manifest_step(manifest)])

    def _manifest_step(self, manifest: Manifest) -> Step:
        staged = self._workspace.scratch_file()
        staged.write_text(manifest.text())
        return Step(staged, self._out / NAME)
