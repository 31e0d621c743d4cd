"""In a worker: tracks one segment of a long video, or joins them all."""

import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any

from vidalign.engine.units import Context
from vidalign.errors import InputError
from vidalign.files import replacing
from vidalign.frame import Frame
from vidalign.jobs.listening import SpeakingFiller
from vidalign.jobs.seams import Renumbering
from vidalign.jobs.tracker_run import TrackerRun, require_unchanged
from vidalign.jobs.work import JoinWork, Segment, SegmentDone, SegmentWork, TrackedVideo, TrackingSetup
from vidalign.measures import measures_of
from vidalign.media.excerpt import CannotSeek
from vidalign.media.reader import VideoReader
from vidalign.models.model import load_model
from vidalign.sources.source import Source
from vidalign.store.rows import with_lips
from vidalign.store.schema import TableWriter
from vidalign.store.spool import Spool
from vidalign.store.video_row import video_row


def track_segment(setup: TrackingSetup, video: str, path: Source, work: SegmentWork, context: Context) -> SegmentDone:
    started, schemas, excerpt = time.process_time(), with_lips(setup.manifest.schemas), work.segment.excerpt
    run = TrackerRun(video, setup.settings, schemas)
    outbox = context.disk.outbox(work.folder)
    seam_pixels: dict[str, int] = {}
    with ExitStack() as stack:
        reader = stack.enter_context(VideoReader(path, context.alive))
        frames_file = stack.enter_context(TableWriter(work.segment.file(outbox, "frames"), schemas["frames"]))
        landmarks_file = stack.enter_context(TableWriter(work.segment.file(outbox, "landmarks"), schemas["landmarks"]))
        frames = _noting_seams(reader.frames(excerpt), work.segment, seam_pixels)
        rows = run.rows(reader, frames, excerpt.times[-1] - excerpt.times[0], context)
        for some_rows in stack.enter_context(closing(rows)):
            frames_file.write(some_rows.frames)
            landmarks_file.write(some_rows.landmarks)
        problem = run.problem(reader)
        report = {
            "facts": reader.facts(),
            "problem": None if problem is None else [problem.code, problem.reason],
            "seam_pixels": seam_pixels,
            "crowded": run.dropped_faces,
            "cpu_seconds": time.process_time() - started,
        }
    with replacing(work.segment.file(outbox, "json")) as partial:
        partial.write_text(work.segment.report_text(outbox, report))
    return SegmentDone()


def _noting_seams(frames: Iterator[Frame], segment: Segment, checksums: dict[str, int]) -> Iterator[Frame]:
    """Checksums of the segment's first frame and the next one's show whether seeking changed any pixels."""
    seams = {segment.first_frame: "first", segment.next_frame: "next"}
    for frame in frames:
        if frame.number in seams:
            checksums[seams[frame.number]] = zlib.crc32(frame.luma.tobytes())
        yield frame


def join_segments(setup: TrackingSetup, video: str, path: Source, work: JoinWork, context: Context) -> TrackedVideo:
    require_unchanged(path, work.state)
    started, schemas = time.process_time(), setup.manifest.schemas
    folder = context.disk.readable(work.folder)
    reports = [_report(segment, folder, context) for segment in work.segments]
    for before, after in pairwise(reports):
        if "first" not in after["seam_pixels"] or before["seam_pixels"].get("next") != after["seam_pixels"]["first"]:
            raise CannotSeek("seeking gave other pixels than decoding from the start")
    renumbering = Renumbering(with_lips(schemas))
    rows = (some_rows for segment in work.segments for some_rows in renumbering.own_rows(segment, folder))
    model = load_model(setup.settings.model, refine=setup.settings.refine)
    speaking = SpeakingFiller(model.speaking, path, context.alive)
    filled = speaking.filled(rows, lambda: reports[0]["facts"])
    with Spool(video, schemas, setup.scratch, context.disk.outbox) as spool, closing(filled):
        for some_rows in filled:
            context.alive()
            spool.add(some_rows)
        require_unchanged(path, work.state)
        problem = next((InputError(*report["problem"]) for report in reports if report["problem"]), None)
        row = video_row(video, work.state, setup.manifest.settings["model"], problem, decoded=True)
        row |= reports[0]["facts"] | {"measures": measures_of(model)}
        row["cpu_seconds"] = time.process_time() - started + sum(report["cpu_seconds"] for report in reports)
        return TrackedVideo(spool.staged(row, speaking.sync_offsets()), any(report["crowded"] for report in reports))


def _report(segment: Segment, folder: Source, context: Context) -> dict[str, Any]:
    context.alive()
    report = segment.report(folder)
    if report is None:
        raise InputError("lost_rows", "the rows of one of its segments were damaged on the disk; run again")
    return report
