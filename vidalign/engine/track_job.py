"""`vidalign track`: decides what is left to do, and commits what the workers give."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import Timeout

from vidalign.engine.inputs import VIDEO_ENDINGS, Paths, default_root, find_files, local_path, name_files, named_paths
from vidalign.engine.progress import Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.track_parts import Join, Piece, Tracked, TrackTask, Unsplit
from vidalign.engine.units import Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.models.folder import ModelFolder, checksum
from vidalign.settings import Settings
from vidalign.store.keys import FileState, digest, in_shard
from vidalign.store.manifest import NAME, Manifest
from vidalign.store.publisher import Publisher, Staged, check_vacant
from vidalign.store.video_row import video_row
from vidalign.store.workspace import Workspace


def track_videos(
    inputs: Paths,
    out: str | PathLike[str],
    settings: Settings | None = None,
    placement: Placement | None = None,
    *,
    root: str | PathLike[str] | None = None,
    redo: bool = False,
) -> Summary:
    """Track files and folders into the result at `out`, doing only what is missing, failed or changed there."""
    settings, placement, target = settings or Settings(), placement or Placement(), Path(local_path(out))
    paths, wanted = named_paths(inputs), manifest_for(settings)
    given = None if root is None else Path(local_path(root))
    if given is not None and not given.is_dir():
        raise UsageError(f"--root {root}: no such folder")
    files = find_files(paths, VIDEO_ENDINGS)
    first_root = str(given or default_root(paths))
    with writing_to(target):
        if not (target / NAME).exists():  # Refuse before anything is made.
            check_vacant(target)
            name_files(files, first_root)
        with closing(Workspace(target)) as workspace:
            publisher = Publisher(target, workspace, wanted.rooted(first_root, target))
            found_root = publisher.catalog.find_root(publisher.manifest, given, paths)
            videos = name_files(files, found_root)
            publisher.move_root(found_root)
            if placement.shard:
                videos = {video: path for video, path in videos.items() if in_shard(video, *placement.shard)}
            return _Job(publisher, workspace, settings).run(videos, placement, redo)


def manifest_for(settings: Settings) -> Manifest:
    """Also checks the model's files, so that no result is made for a model that cannot load."""
    model, detector = ModelFolder.open(settings.model), None
    if settings.refine:
        model.require_ensemble()
    if settings.model is not None or settings.detector is not None:
        from vidalign.models.model import load_model

        load_model(settings.model, settings.detector, settings.refine)
        detector = settings.detector and f"yunet-{checksum(settings.detector.read_bytes())[:12]}"
    return Manifest(vars(settings) | {"model": model.identity, "detector": detector}, model.points, model.is_ibug)


class _Job:
    def __init__(self, publisher: Publisher, workspace: Workspace, settings: Settings) -> None:
        self._publisher, self._workspace = publisher, workspace
        self._task = TrackTask(settings, publisher.manifest, workspace.folder)
        self._replaces: dict[str, str | None] = {}  # for each video to do, the stem that holds it now
        self._joins: dict[str, Join] = {}
        self._pieces_left: dict[str, int] = {}
        self._setbacks: dict[str, Unsplit | InputError] = {}

    def run(self, videos: dict[str, str], placement: Placement, redo: bool) -> Summary:
        summary, sizes, entries = Summary(inputs=len(videos)), {}, self._publisher.catalog.entries
        for video, path in videos.items():
            entry = entries.get(video)
            if entry is None or redo or entry.status == "failed" or not entry.state.describes(Path(path)):
                self._replaces[video], sizes[video] = entry.stem if entry else None, _size(path)
            else:
                summary.skipped += 1
                if entry.status != "ok":
                    summary.problems.append(
                        Problem(video, entry.status, "found in an earlier run; see `vidalign info`")
                    )
        self._progress = Progress(summary, sum(sizes.values()), placement.progress)

        def units() -> Iterator[Unit]:
            for video, size in sizes.items():
                entry = entries.get(video)
                if entry is None or entry.stem == self._replaces[video] or entry.status != "ok":
                    yield Unit(video, Path(videos[video]), size)
                else:  # Another job has done it meanwhile.
                    summary.skipped += 1
                    self._progress.finished(None)

        with closing(self._progress):
            try:
                shared, tick = self._workspace.folder, self._publisher.flush_if_due
                run_units(self._task, units(), self._on_end, placement, self._progress, shared, tick)
            except BaseException:
                with suppress(OSError, Timeout):  # Keep what is finished, if that can be done at once.
                    self._publisher.flush(timeout=0.5)
                raise
            self._publisher.flush()
        return summary

    def _on_end(self, unit: Unit, outcome: Any) -> list[Unit]:
        if isinstance(unit.part, Piece):
            self._pieces_left[unit.video] -= 1
            if outcome is not None:
                self._setbacks[unit.video] = outcome
            return [] if self._pieces_left[unit.video] else self._after_pieces(unit)
        if isinstance(outcome, Join):
            return self._split(unit, outcome)
        if isinstance(outcome, Unsplit):
            return [unit._replace(weight=0, part=outcome)]
        self._finish(unit, outcome)
        return []

    def _split(self, unit: Unit, join: Join) -> list[Unit]:
        folder = self._workspace.segments(digest(unit.video))
        self._joins[unit.video] = join = join._replace(pieces=[piece._replace(folder=folder) for piece in join.pieces])
        left = [piece for piece in join.pieces if not piece.done]
        self._pieces_left[unit.video] = len(left)
        return [unit._replace(weight=unit.weight // len(left), part=piece) for piece in left] or self._after_pieces(
            unit
        )

    def _after_pieces(self, unit: Unit) -> list[Unit]:
        del self._pieces_left[unit.video]
        join, setback = self._joins.pop(unit.video), self._setbacks.pop(unit.video, None)
        if isinstance(setback, InputError):
            self._finish(unit, setback)
            return []
        return [unit._replace(weight=0, part=setback or join)]

    def _finish(self, unit: Unit, outcome: Tracked | InputError) -> None:
        if isinstance(outcome, InputError):
            model = self._publisher.manifest.settings["model"]
            row = video_row(unit.video, FileState.of(unit.path), model, outcome, decoded=False)
            outcome = Tracked(Staged(row, {}, {}), False)
        row, summary = outcome.staged.row, self._progress.summary
        self._publisher.add(outcome.staged, self._replaces[unit.video])
        if unit.part is not None and row["status"] != "failed":
            self._publisher.flush()
            self._workspace.drop_segments(digest(unit.video))
        summary.frames += row.get("frames", 0)
        summary.tracks += row.get("tracks", 0)
        summary.crowded += [unit.video] * outcome.crowded
        self._progress.finished(None if row["status"] == "ok" else Problem(unit.video, row["status"], row["error"]))


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
