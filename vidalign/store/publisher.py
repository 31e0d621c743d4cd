"""Creates a result, or opens and mends one, and commits finished videos to it in batches."""

import time
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from vidalign.errors import UsageError
from vidalign.sources.source import names_in
from vidalign.store.across_videos import AcrossVideos
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import TO_ROWS, Correction, Corrections, damaged_copies, read_corrections
from vidalign.store.health import suspect_parts
from vidalign.store.journal import Step
from vidalign.store.layout import SET_ASIDE, SUSPECTS, new_stem, stems_in, table_file, undo_file
from vidalign.store.manifest import FORMAT_VERSION, NAME, Manifest
from vidalign.store.part import Inspection, PartWriter
from vidalign.store.people import DamagedPeople, PeopleTable, read_grouped
from vidalign.store.salvage import drop_mended, salvage
from vidalign.store.schema import TABLES, write_table
from vidalign.store.staged import StagedVideo
from vidalign.store.undo import Applied, write_replaced
from vidalign.store.upgrade import upgrade
from vidalign.store.workspace import Workspace

BATCH_VIDEOS, BATCH_SECONDS, BATCH_BYTES = 256, 10.0, 48 << 20


def check_vacant(out: Path) -> None:
    """Refuse a folder where a new result would mix with someone's files."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out}: is a file; -o takes a folder")
    for table in TABLES:
        if (out / table).exists() and any(not name.match("part-*.parquet") for name in (out / table).iterdir()):
            raise UsageError(f"{out / table}: holds files that vidalign did not write; choose another -o")


class Publisher:
    def __init__(
        self,
        out: Path,
        workspace: Workspace,
        wanted: Manifest,
        say: Callable[[str], None],
        catalog: Catalog | None = None,
    ) -> None:
        """Open the result, making it as `wanted` says if no job has yet. One that exists is not changed.

        An earlier `catalog` of it saves reading that again.
        """
        self._out, self._workspace, self._say = out, workspace, say
        self._waiting: list[tuple[StagedVideo, str | None]] = []
        self._applied: dict[str, Sequence[Applied]] = {}
        self._waiting_since, self._waiting_bytes = 0.0, 0
        self.lost_while_adding: list[str] = []  # videos whose damage showed only when their part was rewritten
        self.not_found: list[Correction] = []  # those whose faces are not in the videos that were added
        with workspace.locked():
            if not (out / NAME).exists():
                self._create(wanted)
            manifest = Manifest.read(out)
        self.catalog = catalog if catalog and catalog.manifest == manifest else Catalog(out, manifest)
        self.catalog.refresh()  # The bulk of it, while other jobs may publish.

    @property
    def manifest(self) -> Manifest:
        return self.catalog.manifest

    def prepare(self, root: str, model: str, model_folder: str | None = None) -> None:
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
            if damaged_copies(self._out):
                self.commit([], read_corrections(self._out), undone=())
            manifest = self.manifest.rooted(root, self._out)
            manifest = replace(manifest, model_folder=model_folder or manifest.model_folder)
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

    def add(self, video: StagedVideo, replaces: str | None, applied: Sequence[Applied] = ()) -> None:
        """`replaces` is the stem that held the video when this job chose to do it; `applied`, its corrections then."""
        self._applied[video.row["video"]] = applied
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
            corrections = read_corrections(self._out)
            waiting = [(video, stem) for video, stem in self._waiting if self._is_corrected(video, corrections)]
            videos = [video for video, replaces in waiting if self._is_wanted(video, replaces)]
            names = [video.row["video"] for video in videos if video.row["status"] != "failed"]
            corrections = self.commit(videos, corrections, [one for name in names for one in self._applied[name]])
            self.not_found += [one for one in corrections.chosen(videos=names) if not one.found]
            drop_mended(self._out, self.catalog)
        for video, _ in self._waiting:
            for file in video.files.values():
                file.unlink(missing_ok=True)
        self._waiting, self._waiting_bytes, self._applied = [], 0, {}

    def commit(
        self,
        videos: list[StagedVideo],
        corrections: Corrections,
        applied: Sequence[Applied] = (),
        undone: Sequence[int] | None = None,
    ) -> Corrections:
        """Under the result's lock. With `undone`, even if that is empty, it is the corrections that have changed."""
        videos = sorted(videos, key=lambda video: video.row["video"])
        corrections = corrections.updated(one.correction for one in applied)
        corrected = set(corrections.rows["video"].unique().to_pylist())
        changed = [video for video in videos if video.row["video"] in corrected or self._changes_rows(video)]
        steps = self._removals([video.row["video"] for video in videos])
        if changed or undone is not None:
            # Between the old tracks and the new, so that not even an outside reader can join people to the wrong ones.
            across = AcrossVideos(corrections, self._grouped())
            across.follow(self.catalog, changed)
            digests = self.catalog.digests() | {video.row["video"]: video.row.get("rows_digest") for video in videos}
            steps += self._undo_steps(applied, undone or ()) + across.steps(self._out, self._workspace, digests)
            corrections = across.corrections
        if short_videos := [video for video in videos if not video.files]:
            steps += self._addition(short_videos)
        for video in videos:
            if video.files:
                steps += self._addition_of_files(video)
        self._workspace.commit(steps)
        self.catalog.refresh()
        return corrections

    def _changes_rows(self, video: StagedVideo) -> bool:
        committed = self.catalog.videos.get(video.row["video"])
        return committed is not None and committed.rows_digest != video.row.get("rows_digest")

    def _is_corrected(self, video: StagedVideo, corrections: Corrections) -> bool:
        """Whether its rows have just the corrections that are in force now."""
        name = video.row["video"]
        in_force, applied = corrections.chosen(TO_ROWS, [name]), self._applied[name]
        if video.row["status"] == "failed" or [one.id for one in in_force] == [one.id for one, _ in applied]:
            return True
        self._say(f"{name}: it was corrected while it was being tracked, so track it again.")
        return False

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

    def _grouped(self) -> PeopleTable | None:
        try:
            return read_grouped(self._out)
        except DamagedPeople as damage:
            self._say(str(damage))
            return None

    def _undo_steps(self, applied: Sequence[Applied], undone: Sequence[int]) -> list[Step]:
        steps = [Step(None, undo_file(self._out, correction)) for correction in undone]
        for correction, replaced in applied:
            file = None
            if replaced is not None:
                write_replaced(file := self._workspace.scratch_file(), replaced)
            steps.append(Step(file, undo_file(self._out, correction.id)))
        return steps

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
