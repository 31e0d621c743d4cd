"""The one way from a video's reader to its rows, for the command, its segments and the in-process API."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from vidalign.engine.units import Context
from vidalign.errors import InputError
from vidalign.geometry.frame import Frame
from vidalign.jobs.correct.applying import VideoCorrections
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.jobs.correct.footage import Footage
from vidalign.measures import INPUTS, SOUND_MEASURES, measures_of
from vidalign.measures.declaration import Listener, SoundMeasure, TrackValues
from vidalign.media.ahead import in_bundles, read_ahead
from vidalign.media.choice import FrameChoice
from vidalign.media.excerpt import Excerpt
from vidalign.media.indexing import chosen_excerpt, index_for
from vidalign.media.reader import VideoReader
from vidalign.media.sequence import SequenceReader
from vidalign.media.sound import Sound
from vidalign.models.model import load_model
from vidalign.settings import MOST_FACES, Settings
from vidalign.sources.kinds import is_sequence
from vidalign.sources.source import Source, VideoInput
from vidalign.sources.state import FileState
from vidalign.store.corrections import Correction
from vidalign.store.manifest import Manifest
from vidalign.store.part import VideoRow
from vidalign.store.rows import FrameRows, frame_rows
from vidalign.store.schema import concatenated, with_column
from vidalign.store.spool import Spool
from vidalign.store.staged import StagedVideo
from vidalign.store.undo import Applied
from vidalign.store.video_row import video_row
from vidalign.track.tracker import FaceTracker

Reader = VideoReader | SequenceReader
RowStream = Generator[FrameRows, None, None]  # some seconds of rows at a time


class Pipeline:
    """Rows go through `tracked`, `completed` and `staged`. Those of a segment wait in files after the first step."""

    def __init__(self, name: str, video: VideoInput, settings: Settings, manifest: Manifest, context: Context) -> None:
        self.video, self.context = video, context
        self._name, self._settings, self._manifest = name, settings, manifest
        self._model = load_model(settings.model, settings.detector, settings.refine)
        self.choice = FrameChoice.of(settings)
        stored = manifest.schemas["landmarks"]
        inputs = [pa.field(column, pa.float32()) for column in INPUTS]
        self.tracked_schemas = manifest.schemas | {"landmarks": pa.schema([*stored, *inputs], stored.metadata)}
        # What is learnt as the rows go by:
        self.facts: dict[str, Any] = {}  # the columns of `videos` that come from the file; known with the first rows
        self.problem: InputError | None = None  # why the video is `damaged`
        self.crowded = False  # whether `max_faces` kept any face out
        self.applied: list[Applied] = []  # the corrections that `staged` was given
        self._track_values: list[TrackValues] = []

    def open(self) -> Reader:
        if self._settings.sequences is not None and is_sequence(self.video):
            return SequenceReader(self.video, self._settings.sequences)
        return VideoReader(self.video, self.context.alive)

    def seconds_in(self, reader: Reader) -> float:
        """That are to be tracked. Infinite where neither the file nor the settings say when they end."""
        return self.choice.seconds_of(reader.stated_seconds or math.inf)

    def excerpt(self, reader: Reader) -> Excerpt | None:
        """The chosen frames, where seeking can save work. Raises CannotSeek."""
        if self.choice.is_everything or isinstance(reader, SequenceReader):
            return None
        return chosen_excerpt(index_for(self.video, self.choice, self.context.alive), self.choice)

    def tracked(
        self, reader: Reader, excerpt: Excerpt | None, on_frame: Callable[[Frame], None] = lambda frame: None
    ) -> RowStream:
        """Without an excerpt, the chosen frames are found by decoding from the start. Close this before the reader."""
        tracker, start, seconds = FaceTracker(self._model, self._settings), None, self.seconds_in(reader)
        if excerpt is not None and isinstance(reader, VideoReader):
            frames, seconds = reader.frames(excerpt), float(np.ptp(excerpt.times)) if len(excerpt.times) else 0.0
        else:
            frames = reader.frames(self.choice)
        with closing(read_ahead(frames) if self.context.spare_core else in_bundles(frames)) as bundles:
            for count, frame in enumerate(chain.from_iterable(bundles)):
                if start is None:
                    start, self.facts = frame.time, reader.facts()
                self.context.beat(count, (frame.time - start) / max(seconds, 1e-3))
                on_frame(frame)
                yield from (frame_rows(self._name, some, self.tracked_schemas) for some in tracker.push(frame))
        for some in tracker.finish(reader.last_duration):
            yield frame_rows(self._name, some, self.tracked_schemas)
        self.facts, self.problem, self.crowded = self.facts or reader.facts(), reader.damage(), tracker.dropped_faces
        if self.problem is None and tracker.over_face_limit:
            reason = f"a frame has over {MOST_FACES} faces, and only so many are kept; set --max-faces or --min-face"
            self.problem = InputError("too_many_faces", reason)

    def completed(self, tracked: RowStream) -> RowStream:
        """The rows as they are stored: with the measures that need the sound, and without their inputs."""
        with closing(tracked), ExitStack() as sounds:

            def open_sound(rate: int, needed_from: float) -> Sound:
                sound = Sound(self.video, self.facts["start_time"], rate, 1, needed_from, self.context.alive)
                return sounds.enter_context(closing(sound))

            first = next(tracked, None)
            if first is None:
                return
            rows: Iterator[FrameRows] = chain([first], tracked)
            listeners = []
            for measure in SOUND_MEASURES:
                if self.facts["has_audio"] and measure.is_possible(self._model):
                    listeners.append(measure.listen(self._model, open_sound))
                    rows = filled(rows, measure, listeners[-1])
            for frames, landmarks in rows:
                yield FrameRows(frames, landmarks.drop_columns(list(INPUTS)))
            self._track_values = [listener.track_values() for listener in listeners]

    def staged(
        self,
        tracked: RowStream,
        state: FileState,
        scratch: Path | None = None,
        check: Callable[[], None] = lambda: None,
        corrections: Sequence[Correction] = (),
    ) -> StagedVideo:
        """The video's four tables. They stay in memory, unless they grow large and there is a `scratch` folder.

        `check` may refuse them, once the file has been read.
        """
        spool = Spool(self._name, self._manifest.schemas, scratch, self.context.disk.outbox)
        with spool, closing(self.completed(tracked)) as rows:
            held: list[FrameRows] = []  # Corrections need all of them at once.
            for some_rows in rows:
                self.context.alive()
                (held.append if corrections else spool.add)(some_rows)
            row = video_row(self._name, state, self._manifest.settings["model"], self.problem, decoded=True)
            row |= self.facts | {"measures": measures_of(self._model)}
            if corrections:
                self.applied = self._spool_corrected(spool, row, held, corrections)
            check()
            return spool.staged(row, self._track_values)

    def _spool_corrected(
        self, spool: Spool, row: VideoRow, rows: list[FrameRows], corrections: Sequence[Correction]
    ) -> list[Applied]:
        schemas, values = self._manifest.schemas, defaultdict[int, dict[str, Any]](dict)
        for track, own in chain.from_iterable(some.items() for some in self._track_values):
            values[track] |= own
        tables = (concatenated((getattr(some, name) for some in rows), schemas[name]) for name in FrameRows._fields)
        video = EditedVideo(row, FrameRows(*(table.combine_chunks() for table in tables)), dict(values))
        path = cast(Source, self.video)
        footage = Footage(lambda: path, row, video.frames, self._settings, lambda: self._model, self.context.alive)
        corrected = VideoCorrections(video, lambda: footage)
        corrected.replay(corrections)
        for some_rows in video.batches():
            spool.add(some_rows)
        self._track_values = [video.track_values]
        return corrected.applied


def filled(rows: Iterator[FrameRows], measure: SoundMeasure, listener: Listener) -> Iterator[FrameRows]:
    """The same rows, each held back until the listener has given its values."""
    held: deque[FrameRows] = deque()
    values = np.zeros((0, len(measure.columns)))
    for newest in chain(rows, [None]):
        if newest is None:
            given = listener.finish()
        else:
            held.append(newest)
            plain = [field.name for field in newest.landmarks.schema if not pa.types.is_nested(field.type)]
            faces = {name: newest.landmarks[name].to_numpy() for name in plain}
            given = listener.push(faces, known_until=newest.frames["time"][-1].as_py())
        values = np.concatenate([values, given])
        while held and len(held[0].landmarks) <= len(values):
            frames, landmarks = held.popleft()
            own, values = np.split(values, [len(landmarks)])
            for column, series in zip(measure.columns, own.T, strict=True):
                landmarks = with_column(landmarks, column.name, pa.array(column.rounded(series), mask=np.isnan(series)))
            yield FrameRows(frames, landmarks)
