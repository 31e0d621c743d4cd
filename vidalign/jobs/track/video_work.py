"""In a worker: tracks a video whole; or plans its segments, tracks one, or joins them all."""

import time
import zlib
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any

from vidalign.engine.units import Context
from vidalign.errors import GONE, REPLACED, InputError
from vidalign.files import replacing
from vidalign.geometry.frame import Frame
from vidalign.jobs.track.pipeline import Pipeline, RowStream
from vidalign.jobs.track.planning import plan_segments
from vidalign.jobs.track.seams import Renumbering
from vidalign.jobs.track.work import (
    SEGMENT_TABLES,
    SPLIT_FROM,
    JoinWork,
    Segment,
    SegmentDone,
    SegmentPlan,
    SegmentWork,
    TrackedVideo,
    TrackingSetup,
)
from vidalign.media.excerpt import CannotSeek
from vidalign.media.indexing import index_for
from vidalign.media.sequence import SequenceReader
from vidalign.sources.source import Source
from vidalign.sources.state import FileState
from vidalign.store.schema import TableWriter


class VideoWorker:
    """Does one unit of work on one video. Where `may_seek`, and in segments, that can raise CannotSeek."""

    def __init__(self, setup: TrackingSetup, name: str, path: Source, context: Context) -> None:
        self._setup, self._name, self._path, self._context = setup, name, path, context
        self._pipeline = Pipeline(name, path, setup.settings, setup.manifest, context)
        self._started = time.process_time()

    def track(self, may_seek: bool) -> TrackedVideo | SegmentPlan:
        pipeline, state = self._pipeline, FileState.of(self._path)
        with pipeline.open() as reader:
            if may_seek and pipeline.seconds_in(reader) > SPLIT_FROM * self._setup.settings.segment_seconds:
                if isinstance(reader, SequenceReader):
                    raise CannotSeek("it is a folder of pictures")
                index = index_for(self._path, pipeline.choice, self._context.alive)
                if segments := plan_segments(index, pipeline.choice, self._setup, state):
                    return SegmentPlan(state, segments)
            return self._staged(pipeline.tracked(reader, pipeline.excerpt(reader) if may_seek else None), state)

    def track_segment(self, work: SegmentWork) -> SegmentDone:
        pipeline, segment, outbox = self._pipeline, work.segment, self._context.disk.outbox(work.folder)
        seams = {segment.first_frame: "first", segment.next_frame: "next"}
        seam_pixels: dict[str, int] = {}  # They show whether seeking changed any pixels.

        def note_seam(frame: Frame) -> None:
            if frame.number in seams:
                seam_pixels[seams[frame.number]] = zlib.crc32(frame.luma.tobytes())

        with pipeline.open() as reader, ExitStack() as stack:
            frames_file, landmarks_file = (
                stack.enter_context(TableWriter(segment.file(outbox, table), pipeline.tracked_schemas[table]))
                for table in SEGMENT_TABLES
            )
            for frames, landmarks in stack.enter_context(closing(pipeline.tracked(reader, segment.excerpt, note_seam))):
                frames_file.write(frames)
                landmarks_file.write(landmarks)
        report = {
            "facts": pipeline.facts,
            "problem": pipeline.problem and [pipeline.problem.code, pipeline.problem.reason],
            "seam_pixels": seam_pixels,
            "crowded": pipeline.crowded,
            "cpu_seconds": time.process_time() - self._started,
        }
        with replacing(segment.file(outbox, "json")) as partial:
            partial.write_text(segment.report_text(outbox, report))
        return SegmentDone()

    def join(self, work: JoinWork) -> TrackedVideo:
        self._require_unchanged(work.state)
        pipeline, folder = self._pipeline, self._context.disk.readable(work.folder)
        reports = [self._report(segment, folder) for segment in work.segments]
        for before, after in pairwise(report["seam_pixels"] for report in reports):
            if "first" not in after or before.get("next") != after["first"]:
                raise CannotSeek("seeking gave other pixels than decoding from the start")
        pipeline.facts, pipeline.crowded = reports[0]["facts"], any(report["crowded"] for report in reports)
        pipeline.problem = next((InputError(*report["problem"]) for report in reports if report["problem"]), None)
        renumbering = Renumbering(pipeline.tracked_schemas)
        rows = (some_rows for segment in work.segments for some_rows in renumbering.own_rows(segment, folder))
        return self._staged(rows, work.state, sum(report["cpu_seconds"] for report in reports))

    def _report(self, segment: Segment, folder: Source) -> dict[str, Any]:
        self._context.alive()
        report = segment.report(folder)
        if report is None:
            raise InputError("lost_rows", "the rows of one of its segments were damaged on the disk; run again")
        return report

    def _staged(self, tracked: RowStream, state: FileState, earlier_cpu_seconds: float = 0.0) -> TrackedVideo:
        scratch, corrections = self._setup.scratch, self._setup.corrections.chosen(videos=[self._name])
        staged = self._pipeline.staged(tracked, state, scratch, lambda: self._require_unchanged(state), corrections)
        staged.row["cpu_seconds"] = earlier_cpu_seconds + time.process_time() - self._started
        return TrackedVideo(staged, self._pipeline.crowded, self._pipeline.applied)

    def _require_unchanged(self, state: FileState) -> None:
        if not self._path.exists():
            raise InputError(*GONE)
        if not state.describes(self._path):
            raise InputError(*REPLACED)
