"""`vidalign track`: decides what is left to do, and commits what the workers give."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from filelock import Timeout

from vidalign.arguments import checked
from vidalign.engine.progress import Problem, Progress, Summary, say
from vidalign.engine.run import run_units
from vidalign.engine.units import Placement, Unit
from vidalign.errors import FetchError, InputError, UsageError, VidalignError, writing_to
from vidalign.jobs.provenance import manifest_for
from vidalign.jobs.task import TrackingTask
from vidalign.jobs.work import (
    SPLIT_FROM,
    JoinWork,
    NewVideoWork,
    SegmentDone,
    SegmentPlan,
    SegmentWork,
    TrackedVideo,
    TrackingOutcome,
    TrackingSetup,
    TrackingWork,
    WholeVideoWork,
)
from vidalign.settings import Settings
from vidalign.sources.finding import (
    Input,
    Paths,
    as_source,
    checked_root,
    default_root,
    find_videos,
    name_files,
    named_paths,
)
from vidalign.sources.names import file_of, root_text
from vidalign.sources.prefetch import with_contents
from vidalign.sources.source import Location, Source, changeable, replacement, source_at
from vidalign.sources.state import FileState, size_and_time
from vidalign.store.catalog import CommittedVideo
from vidalign.store.export_records import without_exports
from vidalign.store.keys import digest, in_shard
from vidalign.store.manifest import NAME
from vidalign.store.part import VideoRow
from vidalign.store.publisher import Publisher, StagedVideo, check_vacant
from vidalign.store.salvage import LOST
from vidalign.store.video_row import video_row
from vidalign.store.workspace import Workspace


@checked
def track_videos(
    inputs: Paths,
    out: Location,
    settings: Settings | None = None,
    placement: Placement | None = None,
    *,
    root: Location | None = None,
    redo: bool = False,
) -> Summary:
    """Track files and folders into the result at `out`, doing only what is missing, failed or changed there."""
    settings, placement = settings or Settings(), placement or Placement()
    if (target := changeable(source_at(out))) is None:
        raise UsageError(
            f"{out}: a bucket has no locks or renames, which tracking needs. Track into a local folder, then publish "
            f"it: vidalign compact FOLDER -o {out}"
        )
    paths, wanted = named_paths(inputs), manifest_for(settings)
    given_root = None if root is None else checked_root(root)
    files = find_videos(paths, without_exports, sequences=settings.sequences is not None)
    first_root = default_root(paths, files) if given_root is None else root_text(given_root)
    tell = say if placement.progress else lambda _: None
    with writing_to(target):
        if not (target / NAME).exists():  # Refuse before anything is made.
            check_vacant(target)
            name_files(files, first_root)
        with closing(Workspace(target, tell)) as workspace:
            publisher = Publisher(target, workspace, wanted.rooted(first_root, target), tell)
            publisher.manifest.require_same(wanted, target, model_is_built_in=settings.model_is_built_in)
            found_root = publisher.catalog.find_root(given_root, list(map(str, paths)))
            videos = name_files(files, found_root)
            publisher.prepare(found_root, wanted.settings["model"])
            for video in _with_lost_rows(publisher):
                videos.setdefault(video, file_of(source_at(found_root), video))
            publisher.drop_missing(videos)
            if placement.shard:
                videos = {video: path for video, path in videos.items() if in_shard(video, *placement.shard)}
            return TrackingJob(publisher, workspace, settings, redo).run(videos, placement)


def _with_lost_rows(publisher: Publisher) -> list[str]:
    return [video for video, committed in publisher.catalog.videos.items() if committed.error_code == LOST.code]


@dataclass
class VideoInSegments:
    join: JoinWork
    unfinished: int
    setback: WholeVideoWork | InputError | None = None


class TrackingJob:
    def __init__(self, publisher: Publisher, workspace: Workspace, settings: Settings, redo: bool) -> None:
        self._publisher, self._workspace, self._settings, self._redo = publisher, workspace, settings, redo
        self._model = publisher.manifest.settings["model"]
        self._summary = Summary()
        self._replaces: dict[str, str | None] = {}  # for each video to do, the stem that holds it now
        self._in_segments: dict[str, VideoInSegments] = {}
        self._begun_again: set[str] = set()

    def run(self, videos: dict[str, Input | Source], placement: Placement) -> Summary:
        self._summary.inputs = len(videos)
        sizes = self._choose(videos)
        self._progress = Progress(self._summary, sum(sizes.values()), placement.progress)
        task = TrackingTask(TrackingSetup(self._settings, self._publisher.manifest, self._workspace.folder))
        units = self._units(videos, sizes)
        if placement.ray is None and not self._settings.start and self._settings.end is None:
            units = with_contents(units)
        with closing(self._progress):
            try:
                run_units(task, units, self.on_end, placement, self._progress, self._publisher.flush_if_due)
            except BaseException:
                with suppress(OSError, Timeout, VidalignError):  # Keep what is finished, if that can be done at once.
                    self._publisher.flush(timeout=0.5)
                raise
            self._publisher.flush()
            for video in sorted(set(self._publisher.lost_while_adding) & set(_with_lost_rows(self._publisher))):
                self._summary.inputs += video not in videos
                self._progress.finished(Problem(video, "failed", LOST.reason))
        return self._summary

    def _choose(self, videos: dict[str, Input | Source]) -> dict[str, int]:
        """The videos to track, with their sizes. The others are counted as skipped."""
        sizes, kept_segments = {}, self._workspace.kept_segments()
        for video, path in videos.items():
            committed = self._publisher.catalog.videos.get(video)
            is_done = committed is not None and not self._redo and _is_done(committed, as_source(path))
            if kept_segments and (is_done or self._redo) and digest(video) in kept_segments:
                self._workspace.drop_segments(digest(video))
            if committed is not None and is_done:
                self._summary.skipped += 1
                self._summary.outdated += committed.model != self._model
                if committed.status != "ok":
                    reason = "found in an earlier run; see `vidalign info`"
                    self._summary.problems.append(Problem(video, committed.status, reason))
            else:
                self._replaces[video] = None if committed is None else committed.stem
                sizes[video] = _size(as_source(path))
        return sizes

    def _units(self, videos: dict[str, Input | Source], sizes: dict[str, int]) -> Iterator[Unit[TrackingWork]]:
        for video, size in sizes.items():
            committed = self._publisher.catalog.videos.get(video)
            if committed is None or committed.stem == self._replaces[video] or committed.status != "ok":
                yield Unit(video, as_source(videos[video]), size, NewVideoWork())
            else:  # Another job has done it meanwhile.
                self._summary.skipped += 1
                self._progress.finished(None)

    def on_end(self, unit: Unit[TrackingWork], outcome: TrackingOutcome | InputError) -> list[Unit[TrackingWork]]:
        """Gives the work that follows."""
        if isinstance(unit.work, SegmentWork):
            assert isinstance(outcome, SegmentDone | WholeVideoWork | InputError)
            video = self._in_segments[unit.name]
            video.unfinished -= 1
            if not isinstance(outcome, SegmentDone):
                video.setback = outcome
            return [] if video.unfinished else self._after_segments(unit)
        if isinstance(outcome, SegmentPlan):
            return self._start_segments(unit, outcome)
        if isinstance(outcome, WholeVideoWork):
            return [unit._replace(work=outcome)]
        assert not isinstance(outcome, SegmentDone)
        return self._finish(unit, outcome)

    def _start_segments(self, unit: Unit[TrackingWork], plan: SegmentPlan) -> list[Unit[TrackingWork]]:
        folder = self._workspace.segments(digest(unit.name))
        left = [SegmentWork(segment, folder) for segment in plan.segments if segment.report(folder) is None]
        self._in_segments[unit.name] = VideoInSegments(JoinWork(plan.state, plan.segments, folder), len(left))
        if not left:
            return self._after_segments(unit)
        return [unit._replace(weight=unit.weight // len(left), work=segment) for segment in left]

    def _after_segments(self, unit: Unit[TrackingWork]) -> list[Unit[TrackingWork]]:
        video = self._in_segments.pop(unit.name)
        if isinstance(video.setback, InputError):
            return self._finish(unit, video.setback)
        return [unit._replace(weight=0, work=video.setback or video.join)]

    def _finish(self, unit: Unit[TrackingWork], outcome: TrackedVideo | InputError) -> list[Unit[TrackingWork]]:
        if isinstance(outcome, InputError):
            if outcome.code == "changed" and unit.name not in self._begun_again and (new := replacement(unit.path)):
                return [self._begin_again(unit, new)]
            state = FileState() if isinstance(outcome, FetchError) else FileState.of(unit.path)
            row = video_row(unit.name, state, self._model, outcome, decoded=False)
            outcome = TrackedVideo(StagedVideo(row, {}, {}), crowded=False)
        row = outcome.staged.row
        self._publisher.add(outcome.staged, self._replaces[unit.name])
        if row["status"] != "failed":
            if not isinstance(unit.work, NewVideoWork) and self._workspace.has_segments(digest(unit.name)):
                self._publisher.flush()
                self._workspace.drop_segments(digest(unit.name))
            self._summary.frames += row["frames"]
            self._summary.tracks += row["tracks"]
            self._note(unit, row)
        if outcome.crowded:
            self._summary.crowded.append(unit.name)
        self._progress.finished(None if row["status"] == "ok" else Problem(unit.name, row["status"], row["error"]))
        return []

    def _begin_again(self, unit: Unit[TrackingWork], path: Source) -> Unit[TrackingWork]:
        self._begun_again.add(unit.name)
        _size(path)  # Looks it up, so that all of its segments read one version.
        return unit._replace(path=path, work=NewVideoWork())

    def _note(self, unit: Unit[TrackingWork], row: VideoRow) -> None:
        settings = self._settings
        if not row["frames"]:
            self._progress.note(unit.name, "it has no frame in the chosen range")
        elif isinstance(unit.work, WholeVideoWork):
            is_long = row["duration"] > SPLIT_FROM * settings.segment_seconds
            if is_long or settings.start or settings.fps or settings.keyframes:
                self._progress.note(unit.name, f"read from its start as one unit, since {unit.work.reason}")


def _is_done(committed: CommittedVideo, path: Source) -> bool:
    """A repair can be too small for the fingerprint to show, so a damaged video must keep its time too."""
    return committed.status != "failed" and committed.state.describes(path, same_time=committed.status == "damaged")


def _size(path: Source) -> int:
    try:
        return size_and_time(path)[0]
    except (OSError, InputError):
        return 0
