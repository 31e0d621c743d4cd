"""`vidalign track`: decides what is left to do, and commits what the workers give."""

from contextlib import closing, suppress
from dataclasses import dataclass

from filelock import Timeout

from vidalign.arguments import checked
from vidalign.engine.driver import Job, drive
from vidalign.engine.progress import Note, Problem, Tally, say
from vidalign.engine.units import Placement, Unit
from vidalign.errors import FetchError, InputError, UsageError, VidalignError, writing_to
from vidalign.jobs.summary import Summary
from vidalign.jobs.track.provenance import manifest_for
from vidalign.jobs.track.task import TrackingTask
from vidalign.jobs.track.work import (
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
from vidalign.sources.source import Location, Source, changeable, replacement, source_at
from vidalign.sources.state import FileState, size_and_time
from vidalign.store.catalog import CommittedVideo
from vidalign.store.corrections import TO_ROWS, read_corrections
from vidalign.store.export_records import without_exports
from vidalign.store.keys import digest
from vidalign.store.manifest import NAME
from vidalign.store.part import VideoRow
from vidalign.store.publisher import Publisher, check_vacant
from vidalign.store.salvage import LOST
from vidalign.store.staged import StagedVideo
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
            publisher.prepare(found_root, wanted.settings["model"], wanted.model_folder)
            for video in _with_lost_rows(publisher):
                videos.setdefault(video, file_of(source_at(found_root), video))
            publisher.drop_missing(videos)
            return drive(TrackingJob(publisher, workspace, videos, settings, redo), placement, Summary())


def _with_lost_rows(publisher: Publisher) -> list[str]:
    return [video for video, committed in publisher.catalog.videos.items() if committed.error_code == LOST.code]


@dataclass
class VideoInSegments:
    join: JoinWork
    unfinished: int
    setback: WholeVideoWork | InputError | None = None


class TrackingJob(Job[TrackingWork, TrackingOutcome]):
    def __init__(
        self,
        publisher: Publisher,
        workspace: Workspace,
        videos: dict[str, Input | Source],
        settings: Settings,
        redo: bool,
    ) -> None:
        corrections = read_corrections(publisher.catalog.out).only(TO_ROWS, videos)
        self.task = TrackingTask(TrackingSetup(settings, publisher.manifest, workspace.folder, corrections))
        self.names = self._videos = videos
        self.reads_whole_inputs = not settings.start and settings.end is None
        self._publisher, self._workspace, self._settings, self._redo = publisher, workspace, settings, redo
        self._model = publisher.manifest.settings["model"]
        self._before = dict(publisher.catalog.videos)  # Other jobs may add to the catalog meanwhile.
        self._kept_segments = workspace.kept_segments()
        self._in_segments: dict[str, VideoInSegments] = {}
        self._begun_again: set[str] = set()

    def weight(self, video: str) -> int:
        committed = self._before.get(video)
        return (committed and committed.state.bytes) or _size(as_source(self._videos[video]))

    def plan(self, video: str) -> Unit[TrackingWork] | Tally:
        path, committed = as_source(self._videos[video]), self._publisher.catalog.videos.get(video)
        is_wanted = self._redo and committed is not None and committed.stem == self._replaces(video)
        is_done = committed is not None and not is_wanted and _is_done(committed, path)
        if self._kept_segments and (is_done or self._redo) and digest(video) in self._kept_segments:
            self._workspace.drop_segments(digest(video))
        if committed is None or not is_done:
            return Unit(video, path, NewVideoWork())
        problem = Problem(video, committed.status, "found in an earlier run; see `vidalign info`")
        problems = [] if committed.status == "ok" else [problem]
        return Summary(skipped=1, outdated=int(committed.model != self._model), problems=problems)

    def finish(
        self, unit: Unit[TrackingWork], outcome: TrackingOutcome | InputError
    ) -> Tally | list[Unit[TrackingWork]]:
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
        return self._commit(unit, outcome)

    def fail(self, unit: Unit[TrackingWork], error: InputError) -> Tally | list[Unit[TrackingWork]]:
        return self.finish(unit, error)

    def save_if_due(self) -> None:
        self._publisher.flush_if_due()

    def save(self) -> None:
        with suppress(OSError, Timeout, VidalignError):
            self._publisher.flush(timeout=0.5)

    def conclude(self) -> Tally:
        self._publisher.flush()
        lost = sorted(set(self._publisher.lost_while_adding) & set(_with_lost_rows(self._publisher)))
        others = [video for video in lost if video not in self._videos]
        notes = [
            Note(str(one.video), f"the face of correction {one.id} is no longer found, so it is kept but has no effect")
            for one in self._publisher.not_found
        ]
        return Tally(
            inputs=len(others), problems=[Problem(video, "failed", LOST.reason) for video in lost], notes=notes
        )

    def _replaces(self, video: str) -> str | None:
        """The stem that held the video when this job began."""
        return self._before[video].stem if video in self._before else None

    def _start_segments(self, unit: Unit[TrackingWork], plan: SegmentPlan) -> Tally | list[Unit[TrackingWork]]:
        folder = self._workspace.segments(digest(unit.name))
        left = [SegmentWork(segment, folder) for segment in plan.segments if segment.report(folder) is None]
        self._in_segments[unit.name] = VideoInSegments(JoinWork(plan.state, plan.segments, folder), len(left))
        if not left:
            return self._after_segments(unit)
        return [unit._replace(weight=unit.weight // len(left), work=segment) for segment in left]

    def _after_segments(self, unit: Unit[TrackingWork]) -> Tally | list[Unit[TrackingWork]]:
        video = self._in_segments.pop(unit.name)
        if isinstance(video.setback, InputError):
            return self._commit(unit, video.setback)
        return [unit._replace(weight=0, work=video.setback or video.join)]

    def _commit(self, unit: Unit[TrackingWork], outcome: TrackedVideo | InputError) -> Tally | list[Unit[TrackingWork]]:
        if isinstance(outcome, InputError):
            if outcome.code == "changed" and unit.name not in self._begun_again and (new := replacement(unit.path)):
                return [self._begin_again(unit, new)]
            state = FileState() if isinstance(outcome, FetchError) else FileState.of(unit.path)
            row = video_row(unit.name, state, self._model, outcome, decoded=False)
            outcome = TrackedVideo(StagedVideo(row, {}, {}), crowded=False)
        row = outcome.staged.row
        self._publisher.add(outcome.staged, self._replaces(unit.name), outcome.applied)
        problems = [] if row["status"] == "ok" else [Problem(unit.name, row["status"], row["error"])]
        if row["status"] == "failed":
            return Tally(problems=problems)
        if not isinstance(unit.work, NewVideoWork) and self._workspace.has_segments(digest(unit.name)):
            self._publisher.flush()
            self._workspace.drop_segments(digest(unit.name))
        crowded, notes = [unit.name] if outcome.crowded else [], self._notes(unit, row)
        return Summary(frames=row["frames"], tracks=row["tracks"], problems=problems, notes=notes, crowded=crowded)

    def _begin_again(self, unit: Unit[TrackingWork], path: Source) -> Unit[TrackingWork]:
        self._begun_again.add(unit.name)
        _size(path)  # Looks it up, so that all of its segments read one version.
        return unit._replace(path=path, work=NewVideoWork())

    def _notes(self, unit: Unit[TrackingWork], row: VideoRow) -> list[Note]:
        settings = self._settings
        if not row["frames"]:
            return [Note(unit.name, "it has no frame in the chosen range")]
        if isinstance(unit.work, WholeVideoWork):
            is_long = row["duration"] > SPLIT_FROM * settings.segment_seconds
            if is_long or settings.start or settings.fps or settings.keyframes:
                return [Note(unit.name, f"read from its start as one unit, since {unit.work.reason}")]
        return []


def _is_done(committed: CommittedVideo, path: Source) -> bool:
    """A repair can be too small for the fingerprint to show, so a damaged video must keep its time too."""
    return committed.status != "failed" and committed.state.describes(path, same_time=committed.status == "damaged")


def _size(path: Source) -> int:
    try:
        return size_and_time(path)[0]
    except (OSError, InputError):
        return 0
