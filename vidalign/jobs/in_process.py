"""One video, in the caller's own process."""

import io
import os
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np

from vidalign.arguments import check_argument
from vidalign.engine.units import Context
from vidalign.errors import InputError, UsageError
from vidalign.jobs.threads import one_thread
from vidalign.jobs.track.pipeline import Pipeline
from vidalign.jobs.track.provenance import manifest_for
from vidalign.media.excerpt import CannotSeek
from vidalign.settings import Settings
from vidalign.sources.names import escape
from vidalign.sources.opening import name_of
from vidalign.sources.source import Location, VideoInput, source_at
from vidalign.sources.state import FileState
from vidalign.store.arrays import Frames, Landmarks, VideoTracks
from vidalign.store.rows import FrameRows


class FrameFaces(NamedTuple):
    frame: int
    time: float
    shot: int
    faces: Landmarks  # a row for each face; perhaps none

    def __repr__(self) -> str:
        tracks = self.faces.track.tolist()
        return f"<FrameFaces: frame {self.frame} at {self.time:.2f} s, shot {self.shot}, tracks {tracks}>"


def track_file(path: Location | BinaryIO, settings: Settings | None = None) -> VideoTracks:
    """Track one video into memory. A damaged one gives what can be decoded, and says so in `info`."""
    video, settings = _checked(path, settings)
    with naming(video), one_thread:
        try:
            return _track_into_memory(video, settings, may_seek=True)
        except CannotSeek:
            return _track_into_memory(video, settings, may_seek=False)


def iter_frames(path: Location | BinaryIO, settings: Settings | None = None) -> Generator[FrameFaces, None, None]:
    """Every frame's faces, in bounded memory. After the last frame of a damaged video, raises InputError."""
    return _iterate(*_checked(path, settings))


def by_frame(rows: FrameRows) -> Iterator[FrameFaces]:
    frames, faces = Frames.of(rows.frames), Landmarks.of(rows.landmarks)
    for row, end in enumerate(np.cumsum(frames.faces)):
        here = faces[end - frames.faces[row] : end]
        yield FrameFaces(int(frames.frame[row]), float(frames.time[row]), int(frames.shot[row]), here)


def _track_into_memory(video: VideoInput, settings: Settings, may_seek: bool) -> VideoTracks:
    pipeline = Pipeline(escape(os.path.basename(name_of(video))), video, settings, manifest_for(settings), Context())
    with pipeline.open() as reader:
        rows = pipeline.tracked(reader, pipeline.excerpt(reader) if may_seek else None)
        info, tables, _ = pipeline.staged(rows, FileState.of(video))
    return VideoTracks(
        info, Frames.of(tables["frames"]), Landmarks.of(tables["landmarks"]), tables["tracks"].to_pylist()
    )


def _iterate(video: VideoInput, settings: Settings) -> Generator[FrameFaces, None, None]:
    given_until = -np.inf
    with naming(video):
        try:
            for frame in _frames(video, settings, may_seek=True):
                given_until = frame.time
                yield frame
        except CannotSeek:
            yield from (frame for frame in _frames(video, settings, may_seek=False) if frame.time > given_until)


def _frames(video: VideoInput, settings: Settings, may_seek: bool) -> Iterator[FrameFaces]:
    pipeline = Pipeline("", video, settings, manifest_for(settings), Context())
    with pipeline.open() as reader:
        tracked = pipeline.tracked(reader, pipeline.excerpt(reader) if may_seek else None)
        with closing(pipeline.completed(tracked)) as rows:
            for some_rows in one_thread.between_items(rows):
                yield from by_frame(some_rows)
    if pipeline.problem:
        raise InputError(*pipeline.problem.args)  # A new one: its traceback and the pipeline would make a cycle.


def _checked(path: Location | BinaryIO, settings: Settings | None) -> tuple[VideoInput, Settings]:
    check_argument("settings", settings, Settings | None)
    settings = settings or Settings()
    if isinstance(path, str | os.PathLike):
        file = source_at(path)
        with naming(file):
            is_folder = file.is_dir()
        if is_folder and settings.sequences is None:
            raise UsageError(
                f"{path}: is a folder. For a video's numbered frames, give Settings(sequences=FPS); for a folder of "
                "videos or photos, use track_videos or align_photos"
            )
        return file, settings
    if not all(hasattr(path, method) for method in ("read", "seek", "tell")):
        raise UsageError(f"path must be a path or a file object, not {type(path).__name__}; wrap bytes in io.BytesIO")
    if getattr(path, "closed", False) or isinstance(path, io.TextIOBase) or not _can(path, "readable"):
        raise UsageError('the file object must be open for reading bytes, as with open(name, "rb")')
    if not _can(path, "seekable"):
        raise UsageError("the file object must be seekable; save a stream to a file first, or give Tracker its frames")
    return path, settings


def _can(file: BinaryIO, ability: str) -> bool:
    return not hasattr(file, ability) or getattr(file, ability)()


@contextmanager
def naming(video: VideoInput) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.code, f"{name_of(video)}: {error}") from error
