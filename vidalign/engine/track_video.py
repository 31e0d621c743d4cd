"""In a worker: from a video's frames to its rows."""

import math
import pickle
import time
from collections.abc import Generator, Iterator
from contextlib import closing

import pyarrow as pa

from vidalign.engine.track_parts import Join, Piece, Tracked, TrackTask, Unsplit
from vidalign.engine.units import Context, Unit
from vidalign.errors import InputError
from vidalign.frame import Frame
from vidalign.media.ahead import read_ahead
from vidalign.media.reader import VideoReader
from vidalign.media.segments import plan_segments
from vidalign.models.model import load_model
from vidalign.settings import Settings
from vidalign.store.keys import FileState
from vidalign.store.rows import tables_of
from vidalign.store.spool import Spool
from vidalign.store.video_row import video_row
from vidalign.track.tracker import WARM_UP, FaceTracker


class Run:
    """One tracker over one run of frames."""

    def __init__(self, video: str, settings: Settings, schemas: dict[str, pa.Schema], context: Context) -> None:
        self._video, self._schemas, self._context = video, schemas, context
        self.tracker = FaceTracker(load_model(settings.model, settings.detector, settings.refine), settings)

    def tables(
        self, reader: VideoReader, frames: Iterator[Frame], start: float = 0.0, stop: float | None = None
    ) -> Generator[tuple[pa.Table, pa.Table], None, None]:
        """Rows of `frames` and `landmarks`, some seconds at a time. `start` and `stop` only scale the progress."""
        seconds = max(1e-3, (stop or reader.stated_seconds or math.inf) - start)
        source = read_ahead(frames) if self._context.spare_core else (frame for frame in frames)
        with closing(source):
            for count, frame in enumerate(source):
                self._context.beat(count, max(0.0, frame.time - start) / seconds)
                for finished in self.tracker.push(frame):
                    yield tables_of(self._video, finished, self._schemas)
        for finished in self.tracker.finish(reader.last_duration):
            yield tables_of(self._video, finished, self._schemas)


def track_unit(task: TrackTask, unit: Unit, context: Context) -> Tracked | Join:
    """Track a whole video; or, if it is long and has not been tried in pieces, say how to split it."""
    started, state, schemas = time.process_time(), FileState.of(unit.path), task.manifest.schemas()
    with VideoReader(unit.path) as reader:
        long = unit.part is None and (reader.stated_seconds or math.inf) > 1.5 * task.settings.segment_seconds
        if not long:
            run = Run(unit.video, task.settings, schemas, context)
            with (
                Spool(unit.video, schemas, task.scratch) as spool,
                closing(run.tables(reader, reader.frames())) as tables,
            ):
                for frames, landmarks in tables:
                    spool.add(frames, landmarks)
                require_unchanged(unit, state)
                row = video_row(unit.video, state, task.manifest.settings["model"], reader.damage(), decoded=True)
                row |= reader.facts() | {"cpu_seconds": time.process_time() - started}
                return Tracked(spool.staged(row), run.tracker.dropped_faces)
        segments = plan_segments(reader, task.settings.segment_seconds, WARM_UP, lambda: context.beat(0, 0.0))
    if not segments:
        return track_unit(task, unit._replace(part=Unsplit("it cannot be sought exactly")), context)
    names = (f"{state.fingerprint}-{part.first_frame}-{part.checksum}" for part in segments)
    return Join(state, [Piece(name, pickle.dumps(part)) for name, part in zip(names, segments, strict=True)])


def require_unchanged(unit: Unit, state: FileState) -> None:
    if not state.describes(unit.path):
        raise InputError("changed", "the file changed while it was being read; run again once it is whole")
