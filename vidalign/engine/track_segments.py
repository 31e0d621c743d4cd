"""In a worker: tracks one segment of a long video, or joins them all."""

import json
import math
import pickle
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from vidalign.engine.seams import Renumbering
from vidalign.engine.track_parts import Piece, Tracked, TrackTask, Unsplit
from vidalign.engine.track_video import Run, require_unchanged
from vidalign.engine.units import Context, Unit
from vidalign.errors import InputError
from vidalign.files import replacing
from vidalign.frame import Frame
from vidalign.media.reader import VideoReader
from vidalign.media.segments import Segment, times_checksum
from vidalign.store.reading import row_groups
from vidalign.store.schema import TableWriter
from vidalign.store.spool import Spool
from vidalign.store.video_row import video_row
from vidalign.track.tracker import DELAY


class _Witness:
    """Passes a segment's frames on, noting what shows whether they are the ones that an unbroken decoding gives."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self.times: list[float] = []
        self.pictures: dict[str, int] = {}  # checksums of its first frame, and of the next segment's

    def watch(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        _, _, start, stop, _ = self._segment
        for frame in frames:
            if frame.time in (start, stop):
                self.pictures["start" if frame.time == start else "stop"] = zlib.crc32(frame.luma.tobytes())
            if start <= frame.time < stop:
                self.times.append(frame.time)
            yield frame
            if frame.time > stop + DELAY + 1:
                return

    @property
    def exact(self) -> bool:
        if math.isinf(self._segment.stop):  # A file that is cut short ends early, however it is read.
            return "start" in self.pictures
        return len(self.pictures) == 2 and times_checksum(np.array(self.times)) == self._segment.checksum


def track_piece(task: TrackTask, unit: Unit, context: Context) -> Unsplit | None:
    piece: Piece = unit.part
    segment: Segment = pickle.loads(piece.segment)
    started, schemas, witness = time.process_time(), task.manifest.schemas(), _Witness(segment)
    run, last = Run(unit.video, task.settings, schemas, context), math.isinf(segment.stop)
    with ExitStack() as stack:
        reader = stack.enter_context(VideoReader(unit.path))
        names = "frames", "landmarks"
        paths = [stack.enter_context(replacing(piece.file(name))) for name in names]
        writers = [
            stack.enter_context(TableWriter(path, schemas[name])) for name, path in zip(names, paths, strict=True)
        ]
        source = run.tables(
            reader, witness.watch(reader.frames(segment.entry)), segment.start, None if last else segment.stop
        )
        try:
            for tables in stack.enter_context(closing(source)):
                for writer, table in zip(writers, tables, strict=True):
                    writer.write(table)
        except InputError as error:
            if error.code != "no_frames":
                raise
        if not witness.exact:
            return Unsplit("seeking gave other frames than the file lists")
        damage, facts = reader.damage(), reader.facts()
    notes: dict[str, Any] = {"facts": facts, "damage": damage and damage.args, "pictures": witness.pictures}
    notes |= {"crowded": run.tracker.dropped_faces, "cpu_seconds": time.process_time() - started}
    with replacing(piece.file("json")) as path:
        path.write_text(json.dumps(notes))
    return None


def join_pieces(task: TrackTask, unit: Unit, context: Context) -> Tracked | Unsplit:
    state, pieces = unit.part
    require_unchanged(unit, state)
    started, schemas = time.process_time(), task.manifest.schemas()
    notes = [json.loads(piece.file("json").read_bytes()) for piece in pieces]
    if any(a["pictures"]["stop"] != b["pictures"]["start"] for a, b in pairwise(notes)):
        return Unsplit("seeking gave other pixels than decoding from the start")
    renumbering = Renumbering(schemas["landmarks"])
    with Spool(unit.video, schemas, task.scratch) as spool:
        for piece in pieces:
            frames = pa.concat_tables(row_groups(piece.file("frames")))
            for tables in renumbering.segment(pickle.loads(piece.segment), frames, piece.file("landmarks")):
                context.beat(0, 0.0)
                spool.add(*tables)
        damage = next((InputError(*note["damage"]) for note in notes if note["damage"]), None)
        row = video_row(unit.video, state, task.manifest.settings["model"], damage, decoded=True) | notes[0]["facts"]
        row["cpu_seconds"] = time.process_time() - started + sum(note["cpu_seconds"] for note in notes)
        return Tracked(spool.staged(row), any(note["crowded"] for note in notes))
