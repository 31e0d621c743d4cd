"""Runs an export over a result's videos on the engine, skipping those that are done."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from vidalign.engine.inputs import local_path
from vidalign.engine.progress import Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.units import Context, Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.export.outputs import Outputs, export_names
from vidalign.export.source import Source
from vidalign.store.keys import digest, in_shard, relative_path
from vidalign.store.manifest import Manifest
from vidalign.store.result import Result
from vidalign.store.schema import TABLES

Location = str | PathLike[str]


class Export(Protocol):
    """Picklable, and its `repr` holds every option: when that changes, videos are exported again."""

    @property
    def kind(self) -> str:
        """Exports of one kind replace each other's files."""

    def write(self, source: Source, name: str, outputs: Outputs) -> int:
        """Write one video's files, named from `name`. Gives the number of tracks in them."""


@dataclass(frozen=True)
class ExportTask:
    export: Export
    out: Path
    manifest: Manifest
    folder: Path

    def __call__(self, unit: Unit, context: Context) -> tuple[int, int, int]:
        stem, name, signature = unit.part
        source = Source.load(self.out, self.manifest, stem, unit, context)
        outputs = Outputs(self.folder, self.export.kind, unit.video)
        with outputs.writing(signature, lambda: context.beat(0, 0.0)) as files:
            tracks = self.export.write(source, name, outputs)
        return len(source.tracks.frames), tracks, len(files)


def open_for_export(out: Location | Result) -> Result:
    if isinstance(out, Result):
        return out
    local_path(out)  # Refuses a URL.
    return Result(out)


def source_root(result: Result, root: Location | None) -> Path:
    return Path(result.catalog.find_root(result.manifest, None if root is None else Path(local_path(root))))


def run_export(
    export: Export, result: Result, destination: Location, placement: Placement | None, root: Location | None = None
) -> Summary:
    placement, folder = placement or Placement(), Path(local_path(destination))
    if (
        any(folder.resolve().is_relative_to((result.path / table).resolve()) for table in TABLES)
        or folder == result.path
    ):
        raise UsageError(f"{destination}: a result's folder holds only its tables; choose another -o")
    names, entries, videos_root = export_names(result.videos), result.catalog.entries, source_root(result, root)
    videos = [video for video in result.videos if not placement.shard or in_shard(video, *placement.shard)]
    summary = Summary(inputs=len(videos))
    progress = Progress(summary, sum(entries[video].state.bytes or 0 for video in videos), placement.progress)

    def problem(video: str) -> Problem | None:
        status = entries[video].status
        return None if status == "ok" else Problem(video, status, "as found when it was tracked; see `vidalign info`")

    def units() -> Iterator[Unit]:
        for video in videos:
            stem, status, state = entries[video]
            signature = digest(json.dumps([repr(export), result.manifest.settings, state.fingerprint, names[video]]))
            unit = Unit(video, videos_root / relative_path(video), state.bytes or 0, (stem, names[video], signature))
            if status != "failed" and not Outputs(folder, export.kind, video).is_done(signature):
                yield unit
            else:
                summary.skipped += status != "failed"
                progress.finished(problem(video))
                progress.ended(unit, counts=True)

    def on_end(unit: Unit, outcome: Any) -> None:
        if isinstance(outcome, InputError):
            progress.finished(Problem(unit.video, "failed", str(outcome)))
        else:
            summary.frames += outcome[0]
            summary.tracks += outcome[1]
            summary.files += outcome[2]
            progress.finished(problem(unit.video))

    with writing_to(folder), closing(progress):
        folder.mkdir(parents=True, exist_ok=True)
        run_units(
            ExportTask(export, result.path, result.manifest, folder), units(), on_end, placement, progress, folder
        )
    return summary
