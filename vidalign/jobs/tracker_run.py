"""One tracker over one run of frames, giving rows."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain

import pyarrow as pa

from vidalign.engine.units import Context
from vidalign.errors import GONE, REPLACED, InputError
from vidalign.frame import Frame
from vidalign.media.ahead import in_bundles, read_ahead
from vidalign.media.choice import FrameChoice
from vidalign.media.excerpt import Excerpt
from vidalign.media.reader import VideoReader
from vidalign.media.sequence import SequenceReader
from vidalign.models.model import load_model
from vidalign.settings import MOST_FACES, Settings
from vidalign.sources.kinds import is_sequence
from vidalign.sources.source import Source, VideoInput
from vidalign.sources.state import FileState
from vidalign.store.rows import FrameRows, frame_rows
from vidalign.track.tracker import FaceTracker

Reader = VideoReader | SequenceReader


def open_reader(video: VideoInput, settings: Settings, context: Context) -> Reader:
    if settings.sequences is not None and is_sequence(video):
        return SequenceReader(video, settings.sequences)
    return VideoReader(video, context.alive)


def seconds_to_track(reader: Reader, settings: Settings) -> float:
    """Infinite where neither the file nor the settings say when it ends."""
    return FrameChoice.of(settings).seconds_of(reader.stated_seconds or math.inf)


def chosen_frames(reader: Reader, settings: Settings, excerpt: Excerpt | None) -> Iterator[Frame]:
    """Without an excerpt, the chosen frames are found by decoding from the start."""
    if isinstance(reader, SequenceReader):
        return reader.frames(FrameChoice.of(settings))
    return reader.frames(excerpt or FrameChoice.of(settings))


def require_unchanged(path: Source, state: FileState) -> None:
    if not path.exists():
        raise InputError(*GONE)
    if not state.describes(path):
        raise InputError(*REPLACED)


class TrackerRun:
    def __init__(self, video: str, settings: Settings, schemas: dict[str, pa.Schema]) -> None:
        self._video, self._schemas = video, schemas
        self.model = load_model(settings.model, settings.detector, settings.refine)
        self._tracker = FaceTracker(self.model, settings)

    @property
    def dropped_faces(self) -> bool:
        return self._tracker.dropped_faces

    def push(self, frame: Frame) -> list[FrameRows]:
        return [frame_rows(self._video, finished, self._schemas) for finished in self._tracker.push(frame)]

    def finish(self, last_duration: float) -> list[FrameRows]:
        return [frame_rows(self._video, finished, self._schemas) for finished in self._tracker.finish(last_duration)]

    def rows(
        self, reader: Reader, frames: Iterator[Frame], seconds: float, context: Context
    ) -> Generator[FrameRows, None, None]:
        """Some seconds of rows at a time. `seconds` scales the progress. Close the generator before the reader."""
        start = None
        with closing(read_ahead(frames) if context.spare_core else in_bundles(frames)) as bundles:
            for count, frame in enumerate(chain.from_iterable(bundles)):
                start = frame.time if start is None else start
                context.beat(count, (frame.time - start) / max(seconds, 1e-3))
                yield from self.push(frame)
        yield from self.finish(reader.last_duration)

    def problem(self, reader: Reader) -> InputError | None:
        """Why the video is `damaged`, once its frames have been tracked."""
        damage = reader.damage()
        if damage is None and self._tracker.over_face_limit:
            reason = f"a frame has over {MOST_FACES} faces, and only so many are kept; set --max-faces or --min-face"
            return InputError("too_many_faces", reason)
        return damage
