"""Runs an export over a result's videos on the engine, skipping those that are done."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from vidalign import __version__
from vidalign.engine.progress import ClipTally, Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.units import Access, Context, Placement, Unit
from vidalign.errors import InputError, UsageError, VidalignError, writing_to
from vidalign.export.input import CHANGED, ExportInput, has_changed, result_files
from vidalign.export.outputs import Outputs, OwnedOutputs, Provenance, export_names, is_done
from vidalign.sources.ahead import begun_ahead
from vidalign.sources.kinds import VIDEO_ENDINGS, ending_of
from vidalign.sources.names import file_of
from vidalign.sources.source import Location, Source, local_path, look_up, source_at
from vidalign.store.export_records import RECORDS
from vidalign.store.keys import digest, in_shard
from vidalign.store.layout import EMBEDDINGS, PEOPLE, PLACES
from vidalign.store.manifest import Manifest
from vidalign.store.part import Part
from vidalign.store.reading import DamagedFile
from vidalign.store.result import Result
from vidalign.store.schema import TABLES


class Written(NamedTuple):
    tracks: int
    note: str | None = None
    clips: ClipTally | None = None


class Export(Protocol):
    """Picklable, and its `repr` holds every option: when that changes, videos are exported again."""

    @property
    def kind(self) -> str:
        """Exports of one kind replace each other's files."""

    def write(self, video: ExportInput, name: str, outputs: Outputs) -> Written:
        """Write one video's files, named from `name`."""


ExportFor = Callable[[str], Export]  # by a video's name, since options may differ between videos


class ExportWork(NamedTuple):
    export: Export
    stem: str  # of the part that holds the video
    name: str  # that its files begin with
    provenance: Provenance


class ExportedVideo(NamedTuple):
    frames: int
    names: list[str]  # of its files
    written: Written
    deleted: int


@dataclass(frozen=True)
class ExportTask:
    out: Source
    manifest: Manifest
    folder: Path
    inbox: Path | None = None  # on a cluster: where the driver gets each video's files, to put them in place itself

    @property
    def access(self) -> Access:
        return Access(result_files(self.out), [self.inbox] if self.inbox else [])

    def __call__(self, unit: Unit[ExportWork], context: Context) -> ExportedVideo:
        video = ExportInput(Part(self.out, unit.work.stem, self.manifest), unit.name, unit.path, context)
        outputs: Outputs
        if self.inbox is None:
            outputs = OwnedOutputs(self.folder, unit.work.export.kind, unit.name, context.alive)
            with outputs.writing(unit.work.provenance):
                written = unit.work.export.write(video, unit.work.name, outputs)
        else:
            outputs = Outputs(context.disk.outbox(self.inbox / digest(unit.name)))
            written = unit.work.export.write(video, unit.work.name, outputs)
        return ExportedVideo(len(video.frames), outputs.names, written, outputs.deleted)


def open_for_export(out: Location | Result) -> Result:
    return out if isinstance(out, Result) else Result(out)


def source_root(result: Result, root: Location | None) -> Source:
    """`file_of` finds a video under it."""
    return source_at(result.catalog.find_root(None if root is None else source_at(root)))


def file_names(result: Result) -> dict[str, str]:
    """What each video's exported files begin with. A dot in a folder's name ends nothing."""
    has_sequences = result.manifest.settings["sequences"] is not None
    return export_names(result.videos, lambda video: has_sequences and ending_of(video) not in VIDEO_ENDINGS)


def lost_commits(result: Result) -> list[Problem]:
    """The videos whose row of `videos` is lost; or, where not even their names are left, that file."""
    named = {damage.path for damage in result.uncommitted.values()}
    nameless = {damage.path.name: damage for damage in result.catalog.unreadable.values() if damage.path not in named}
    return [Problem(name, "failed", str(damage)) for name, damage in (result.uncommitted | nameless).items()]


def tracking_problem(result: Result, video: str) -> Problem | None:
    status = result.catalog.videos[video].status
    return None if status == "ok" else Problem(video, status, "as found when it was tracked; see `vidalign info`")


def run_export(
    export_for: ExportFor, result: Result, destination: Location, placement: Placement | None, root: Location | None
) -> Summary:
    placement, folder = placement or Placement(), Path(local_path(destination))
    own_folders = ((result.path / name).resolve() for name in (*TABLES, PEOPLE, PLACES, EMBEDDINGS))
    in_a_table = any(folder.resolve().is_relative_to(str(own)) for own in own_folders)
    if in_a_table or folder.resolve() == result.path.resolve():
        raise UsageError(f"{destination}: a result's folder holds only its tables; choose another -o")
    with writing_to(folder):
        return ExportJob(export_for, result, folder, source_root(result, root), placement).run()


class ExportJob:
    def __init__(self, export_for: ExportFor, result: Result, folder: Path, root: Source, placement: Placement) -> None:
        self._export_for, self._result, self._placement = export_for, result, placement
        self._folder, self._root = folder, root
        self._committed = result.catalog.videos
        self._videos = [video for video in sorted(self._committed) if self._is_in_shard(video)]
        self._summary = Summary(inputs=len(self._videos))
        weight = sum(self._committed[video].state.bytes or 0 for video in self._videos)
        self._progress = Progress(self._summary, weight, placement.progress)
        self._inbox = None if placement.ray is None else folder / RECORDS / f"incoming-{os.urandom(8).hex()}"
        self._can_see_sources = True

    def run(self) -> Summary:
        task = ExportTask(self._result.path, self._result.manifest, self._folder, self._inbox)
        with closing(self._progress):
            self._folder.mkdir(parents=True, exist_ok=True)
            for problem in lost_commits(self._result):
                if self._is_in_shard(problem.video):
                    self._summary.inputs += 1
                    self._progress.finished(problem)
            try:
                run_units(task, self._units(), self._on_end, self._placement, self._progress)
            finally:
                if self._inbox is not None:
                    shutil.rmtree(self._inbox, ignore_errors=True)
        return self._summary

    def _units(self) -> Iterator[Unit[ExportWork]]:
        names = file_names(self._result)
        result_path = str(self._result.path.resolve())
        for video, path in begun_ahead(self._videos, self._source):
            committed, export = self._committed[video], self._export_for(video)
            # Format 1 has no digests, but a video that is tracked again always moves to another part.
            rows = committed.rows_digest or committed.stem
            signature = digest(ascii([__version__, export, rows, committed.state.fingerprint, names[video]]))
            # The second owner is for a result that was deleted and made again, in the same place from the same file.
            owners = self._result.manifest.result_id, digest(ascii([result_path, str(path)]))
            work = ExportWork(export, committed.stem, names[video], Provenance(signature, owners))
            unit = Unit(video, path, committed.state.bytes or 0, work)
            if committed.status == "failed":
                self._pass_over(unit, tracking_problem(self._result, video))
            elif self._has_changed(video, path):
                self._pass_over(unit, Problem(video, "failed", CHANGED))
            elif is_done(self._folder, export.kind, video, signature):
                self._summary.skipped += 1
                self._pass_over(unit, tracking_problem(self._result, video))
            else:
                yield unit

    def _source(self, video: str) -> Source:
        path = file_of(self._root, video)
        if self._can_see_sources:
            look_up(path)
        return path

    def _has_changed(self, video: str, path: Source) -> bool:
        """Rows can be exported without access to the bucket. An export that needs pictures meets the error itself."""
        try:
            return self._can_see_sources and has_changed(path, self._committed[video].state)
        except VidalignError as error:
            self._can_see_sources = isinstance(error, InputError)
            return False

    def _pass_over(self, unit: Unit[ExportWork], problem: Problem | None) -> None:
        self._progress.finished(problem)
        self._progress.ended(unit, counts=True)

    def _on_end(self, unit: Unit[ExportWork], outcome: ExportedVideo | InputError) -> None:
        if self._inbox is not None:
            outcome = self._put_in_place(unit, outcome, self._inbox / digest(unit.name))
        if isinstance(outcome, InputError):
            self._progress.finished(Problem(unit.name, "failed", str(outcome)))
            return
        self._summary.frames += outcome.frames
        self._summary.files += len(outcome.names)
        self._summary.deleted += outcome.deleted
        self._summary.tracks += outcome.written.tracks
        if outcome.written.clips is not None:
            self._summary.clips.add(outcome.written.clips)
        if outcome.written.note is not None:
            self._progress.note(unit.name, outcome.written.note)
        self._progress.finished(tracking_problem(self._result, unit.name))

    def _put_in_place(
        self, unit: Unit[ExportWork], outcome: ExportedVideo | InputError, received: Path
    ) -> ExportedVideo | InputError:
        """What a worker that shares our disk does itself."""
        try:
            if isinstance(outcome, DamagedFile):
                self._result.catalog.part(unit.work.stem).report_damage()
            elif isinstance(outcome, ExportedVideo):
                outputs = OwnedOutputs(self._folder, unit.work.export.kind, unit.name, lambda: None)
                with outputs.writing(unit.work.provenance):
                    outputs.adopt(received, outcome.names)
                return outcome._replace(deleted=outputs.deleted)
            return outcome
        except InputError as error:
            return error
        finally:
            shutil.rmtree(received, ignore_errors=True)

    def _is_in_shard(self, video: str) -> bool:
        return self._placement.shard is None or in_shard(video, *self._placement.shard)
