"""One video of a result: its rows, and its file if that is still the one that was tracked."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np

from vidalign.errors import InputError, UsageError, reading_input
from vidalign.geometry.arrays import Array
from vidalign.sources.kinds import sequence_pictures
from vidalign.sources.source import Source
from vidalign.sources.state import FileState, has_changed, is_there
from vidalign.store.arrays import Landmarks, main_tracks
from vidalign.store.manifest import NAME
from vidalign.store.part import Part, VideoRow
from vidalign.store.result import Result
from vidalign.store.schema import TABLES
from vidalign.store.stored_video import StoredVideo
from vidalign.store.timeline import Timeline

if TYPE_CHECKING:
    from vidalign.media.colour import Picture
    from vidalign.media.sound import Sound

TrackChoice = Literal["main", "all"] | int
CHANGED = "it has changed since it was tracked; run `vidalign track` again"


def track_choice(value: str | int, result: Result) -> TrackChoice:
    if value == "main":
        return "main"
    if value == "all":
        return "all"
    if not str(value).isdecimal():
        raise UsageError(f"--track takes main, all or a track's number, not {value!r}")
    most = max((video.tracks for video in result.catalog.videos.values()), default=0)
    if int(value) >= most:  # Corrections can leave holes among a video's ids.
        most = 1 + max(result.table("tracks", ["track"])["track"].to_pylist(), default=-1)
    if int(value) >= most:
        there = f"the highest is {most - 1}" if most else "there are no tracks"
        raise UsageError(f"--track {value}: no video of {result.path} has that track; {there}")
    return int(value)


def require_ibug(result: Result, what: str) -> None:
    if not result.manifest.ibug:
        points = result.manifest.points
        raise UsageError(f"{what} needs iBUG's 68 points, and this result's model gives {points} others")


def result_files(out: Source) -> list[Source]:
    """All that a `ResultVideo` reads of a result. Names and embeddings are not among them."""
    return [out / name for name in (NAME, *TABLES)]


def require_source(path: Source, info: VideoRow) -> None:
    if not is_there(path):
        raise InputError("missing", f"it is no longer at {path}; say where the videos are with --root")
    if has_changed(path, FileState(*(info[name] for name in FileState._fields))):
        raise InputError("changed", CHANGED)


class Watcher(Protocol):
    """Whoever waits for the work on a video."""

    def alive(self) -> None: ...

    def beat(self, frames: int, share: float, /) -> None: ...


class ResultVideo(StoredVideo):
    def __init__(self, part: Part, name: str, path: Source, context: Watcher) -> None:
        super().__init__(part, name)
        self.path, self.context = path, context
        self.points = part.manifest.points
        self._sequence_fps = part.manifest.settings["sequences"]

    @property
    def stretch(self) -> tuple[float, float]:
        """Square pixels to an output pixel, in x and y."""
        aspect = self.info["pixel_aspect"]
        return max(aspect, 1.0), max(1 / aspect, 1.0)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.frames)

    def chosen(self, choice: TrackChoice) -> list[int]:
        if choice == "main":
            return main_tracks(self.tracks)
        return [track["track"] for track in self.tracks if choice in ("all", track["track"])]

    def faces(self, tracks: list[int]) -> Iterator[Landmarks]:
        """The rows of these tracks, a batch at a time."""
        for batch in self.landmark_batches():
            self.context.alive()
            yield batch[np.isin(batch.track, tracks)]

    def faces_by_frame(self, tracks: list[int]) -> Iterator[Landmarks]:
        """For each row of `frames`, its faces among these tracks."""
        done = 0
        for batch in self.faces(tracks):
            rows = self.frames.rows_of(batch.frame)
            stop = int(rows.max(initial=done - 1)) + 1
            edges = np.searchsorted(rows, np.arange(done, stop + 1))
            yield from (batch[start:end] for start, end in pairwise(edges))
            done, nobody = stop, batch[:0]
        yield from repeat(nobody, len(self.frames) - done)

    def pictures(self, rows: Array) -> Generator[tuple[int, "Picture"], None, None]:
        """The pictures of these rising rows of `frames`, checked so that none gets another's points."""
        from vidalign.media.pictures import DECODES_DIFFERENTLY, pictures_at, sequence_pictures_at

        require_source(self.path, self.info)
        size = self.info["width"], self.info["height"]
        if self._is_sequence:
            pictures = sequence_pictures_at(self.path, self._sequence_fps, self.frames.frame[rows])
        else:
            # What a decoder makes of damage depends on all that it has decoded before.
            may_seek = self.info["status"] == "ok"
            pictures = pictures_at(self.path, self.frames.time[rows], size, may_seek, self.context.alive)
        with closing(pictures):
            for count, (row, picture) in enumerate(zip(rows, pictures, strict=True)):
                if picture.geometry.output_size != size:
                    raise InputError("changed", DECODES_DIFFERENTLY)
                self.context.beat(count, count / len(rows))
                yield int(row), picture

    def picture_files(self) -> list[Source] | None:
        """By frame number, if the video is a folder of pictures. Only the folder knows them."""
        if not self._is_sequence:
            return None
        require_source(self.path, self.info)
        with reading_input():
            return sequence_pictures(self.path)

    def decoding_starts(self) -> Array:
        """The numbers of the frames from which `pictures` can start to decode, rising from 0."""
        from vidalign.media.excerpt import CannotSeek
        from vidalign.media.indexing import read_index

        require_source(self.path, self.info)
        if self._is_sequence:
            return np.union1d([0], self.frames.frame)
        if self.info["status"] == "ok":
            with suppress(CannotSeek):
                index = read_index(self.path, self.frames.time[0], self.frames.time[-1] + 1, self.context.alive)
                return np.union1d([0], index.numbers[index.is_keyframe[index.packet_of]])
        return np.zeros(1, int)

    def sound(self, rate: int, channels: int, needed_from: float) -> "Sound":
        from vidalign.media.sound import Sound

        require_source(self.path, self.info)
        return Sound(self.path, self.info["start_time"], rate, channels, needed_from, self.context.alive)

    @property
    def _is_sequence(self) -> bool:
        return self._sequence_fps is not None and self.info["time_base"] is None
