"""In a worker: tracks a video as one unit, or finds that it is long and plans its segments."""

import time
from contextlib import closing

from vidalign.engine.units import Context
from vidalign.jobs.listening import SpeakingFiller
from vidalign.jobs.planning import plan_segments
from vidalign.jobs.tracker_run import (
    Reader,
    TrackerRun,
    chosen_frames,
    open_reader,
    require_unchanged,
    seconds_to_track,
)
from vidalign.jobs.work import SPLIT_FROM, SegmentPlan, TrackedVideo, TrackingSetup
from vidalign.measures import measures_of
from vidalign.media.choice import FrameChoice
from vidalign.media.excerpt import CannotSeek, Excerpt
from vidalign.media.indexing import chosen_excerpt, index_for
from vidalign.media.sequence import SequenceReader
from vidalign.sources.source import Source
from vidalign.sources.state import FileState
from vidalign.store.rows import with_lips
from vidalign.store.spool import Spool
from vidalign.store.video_row import video_row


def start_video(setup: TrackingSetup, video: str, path: Source, context: Context) -> TrackedVideo | SegmentPlan:
    """Raises CannotSeek for a long video, or a choice of frames, that must be decoded from its start."""
    started, state = time.process_time(), FileState.of(path)
    choice = FrameChoice.of(setup.settings)
    with open_reader(path, setup.settings, context) as reader:
        is_long = seconds_to_track(reader, setup.settings) > SPLIT_FROM * setup.settings.segment_seconds
        if isinstance(reader, SequenceReader):
            if is_long:
                raise CannotSeek("it is a folder of pictures")
            return _track(setup, video, path, state, reader, None, context, started)
        if choice.is_everything and not is_long:
            return _track(setup, video, path, state, reader, None, context, started)
        index = index_for(path, choice, context.alive)
        if is_long and (segments := plan_segments(index, choice, setup, state)):
            return SegmentPlan(state, segments)
        excerpt = None if choice.is_everything else chosen_excerpt(index, choice)
        return _track(setup, video, path, state, reader, excerpt, context, started)


def track_whole_video(setup: TrackingSetup, video: str, path: Source, context: Context) -> TrackedVideo:
    started, state = time.process_time(), FileState.of(path)
    with open_reader(path, setup.settings, context) as reader:
        return _track(setup, video, path, state, reader, None, context, started)


def _track(
    setup: TrackingSetup,
    video: str,
    path: Source,
    state: FileState,
    reader: Reader,
    excerpt: Excerpt | None,
    context: Context,
    started: float,
) -> TrackedVideo:
    settings, schemas = setup.settings, setup.manifest.schemas
    run = TrackerRun(video, settings, with_lips(schemas))
    frames = chosen_frames(reader, settings, excerpt)
    rows = run.rows(reader, frames, seconds_to_track(reader, settings), context)
    speaking = SpeakingFiller(run.model.speaking, path, context.alive)
    filled = speaking.filled(rows, reader.facts)
    with Spool(video, schemas, setup.scratch, context.disk.outbox) as spool, closing(rows), closing(filled):
        for some_rows in filled:
            spool.add(some_rows)
        require_unchanged(path, state)
        row = video_row(video, state, setup.manifest.settings["model"], run.problem(reader), decoded=True)
        row |= reader.facts() | {"measures": measures_of(run.model), "cpu_seconds": time.process_time() - started}
        return TrackedVideo(spool.staged(row, speaking.sync_offsets()), run.dropped_faces)
