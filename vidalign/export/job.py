"""Runs an export, skipping the inputs that are done. Workers write its files, and the parent puts them in place."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from vidalign import __version__
from vidalign.engine.driver import Job, drive, failed
from vidalign.engine.progress import Note, Tally
from vidalign.engine.units import Access, Context, Placement, Unit
from vidalign.errors import InputError, UsageError, VidalignError, writing_to
from vidalign.export.inputs import ExportInputs, Rows
from vidalign.export.outputs import Outputs
from vidalign.export.placing import Provenance, is_done, put_in_place, staging
from vidalign.jobs.result_videos import VideoRows
from vidalign.jobs.summary import ClipTally, Summary
from vidalign.measures import COLUMNS
from vidalign.sources.source import Location, Source, local_path, look_up
from vidalign.sources.state import FileState, has_changed
from vidalign.store.export_records import WrittenFile
from vidalign.store.keys import digest
from vidalign.store.reading import DamagedFile

Input = TypeVar("Input", contravariant=True)  # a video or a photo, as a worker has opened it
Opened = TypeVar("Opened")


class Written(NamedTuple):
    frames: int
    tracks: int
    note: str | None = None
    clips: ClipTally | None = None


class Export(Protocol[Input]):
    """Picklable, and its `repr` holds every option: when that changes, inputs are exported again."""

    @property
    def kind(self) -> str:
        """Exports of one kind replace each other's files."""

    def write(self, source: Input, name: str, outputs: Outputs, /) -> Written:
        """Write one input's files, named from `name`."""


class ExportWork(NamedTuple, Generic[Opened]):
    export: Export[Opened]
    rows: Rows[Opened]
    name: str  # that its files begin with
    provenance: Provenance


class Exported(NamedTuple):
    written: Written
    files: list[WrittenFile]


@dataclass(frozen=True)
class ExportTask:
    files: list[Source]
    inbox: Path

    @property
    def access(self) -> Access:
        return Access(self.files, [self.inbox])

    def __call__(self, unit: Unit[ExportWork], context: Context) -> Exported:
        outputs = Outputs(context.disk.outbox(self.inbox / digest(unit.name)))
        written = unit.work.export.write(unit.work.rows.open(unit, context), unit.work.name, outputs)
        return Exported(written, outputs.finished(context.alive))


def run_export(
    export_for: Callable[[str], Export[Opened]],
    inputs: ExportInputs[Opened],
    destination: Location,
    placement: Placement | None,
) -> Summary:
    """`export_for` takes an input's name, since options may differ between inputs."""
    folder = export_folder(inputs, destination)
    with writing_to(folder), staging(folder) as inbox:
        return drive(ExportJob(export_for, inputs, folder, inbox), placement or Placement(), Summary())


def export_folder(inputs: ExportInputs, destination: Location) -> Path:
    folder = Path(local_path(destination))
    for own in (own.resolve() for own in inputs.own_folders):
        if folder.resolve().is_relative_to(str(own)) or folder.resolve() == Path(str(own)).parent:
            raise UsageError(f"{destination}: a result's folder holds only its tables; choose another -o")
    return folder


class ExportJob(Job[ExportWork, Exported]):
    def __init__(self, export_for: Callable[[str], Export], inputs: ExportInputs, folder: Path, inbox: Path) -> None:
        self.task, self.names = ExportTask(inputs.files, inbox), inputs.names
        self._export_for, self._inputs, self._folder, self._inbox = export_for, inputs, folder, inbox
        self._paths: dict[str, Source] = {}  # of those that have been looked up ahead
        self._can_see_sources = True

    def weight(self, name: str) -> int:
        return self._inputs.weight(name)

    def look_ahead(self, name: str) -> None:
        self._paths[name] = self._inputs.path(name)
        if self._can_see_sources:
            look_up(self._paths[name])

    def plan(self, name: str) -> Unit[ExportWork] | Tally:
        path, stored = self._paths.pop(name), self._inputs.stored(name)
        if stored is None:
            return Tally(problems=self._inputs.problems(name))
        if self._has_changed(path, stored.state):
            return failed(name, self._inputs.when_changed)
        export, file_name = self._export_for(name), self._inputs.file_names[name]
        columns = [column.name for column in COLUMNS]
        signature = digest(ascii([__version__, columns, export, stored.digest, stored.state.fingerprint, file_name]))
        if is_done(self._folder, export.kind, name, signature):
            return Tally(skipped=1, problems=self._inputs.problems(name))
        return Unit(name, path, ExportWork(export, stored.rows, file_name, Provenance(signature, stored.owners)))

    def finish(self, unit: Unit[ExportWork], exported: Exported) -> Tally:
        work, (frames, tracks, note, clips), files = unit.work, *exported
        received = self._inbox / digest(unit.name)
        try:
            deleted = put_in_place(self._folder, work.export.kind, unit.name, work.provenance, received, files)
        except InputError as error:
            return self.fail(unit, error)
        shutil.rmtree(received, ignore_errors=True)
        return Summary(
            frames=frames,
            tracks=tracks,
            files=len(files),
            deleted=deleted,
            clips=clips or ClipTally(),
            notes=[] if note is None else [Note(unit.name, note)],
            problems=self._inputs.problems(unit.name),
        )

    def fail(self, unit: Unit[ExportWork], error: InputError) -> Tally:
        shutil.rmtree(self._inbox / digest(unit.name), ignore_errors=True)
        if isinstance(error, DamagedFile) and isinstance(unit.work.rows, VideoRows):
            unit.work.rows.part.report_damage()  # A worker on a cluster cannot.
        return failed(unit.name, str(error))

    def _has_changed(self, path: Source, state: FileState) -> bool:
        """Rows can be exported without access to the bucket. An export that needs pictures meets the error itself."""
        try:
            return self._can_see_sources and has_changed(path, state)
        except VidalignError as error:
            self._can_see_sources = isinstance(error, InputError)
            return False
