"""One video of a result, as an export sees it: its rows, and its file if that is still the one that was tracked."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from vidalign.engine.units import Context, Unit
from vidalign.errors import InputError, UsageError
from vidalign.store.arrays import Landmarks, VideoTracks
from vidalign.store.keys import FileState
from vidalign.store.manifest import Manifest
from vidalign.store.result import Result, load_video

if TYPE_CHECKING:
    from av import VideoFrame

    from vidalign.media.reader import VideoReader

TrackChoice = Literal["main", "all"] | int


def track_choice(value: str | int) -> TrackChoice:
    if value == "main":
        return "main"
    if value == "all":
        return "all"
    if not str(value).isdecimal():
        raise UsageError(f"--track takes main, all or a track's number, not {value!r}")
    return int(value)


def require_ibug(result: Result, what: str) -> None:
    if not result.manifest.ibug:
        raise UsageError(
            f"{what} needs iBUG's 68 points, and this result's model gives {result.manifest.points} others"
        )


@dataclass(frozen=True)
class Source:
    video: str
    path: Path
    tracks: VideoTracks
    context: Context

    @staticmethod
    def load(out: Path, manifest: Manifest, stem: str, unit: Unit, context: Context) -> "Source":
        return Source(unit.video, unit.path, load_video(out, manifest, stem, unit.video), context)

    @property
    def stretch(self) -> tuple[float, float]:
        """Square pixels to an output pixel, in x and y."""
        aspect = self.tracks.info["pixel_aspect"]
        return max(aspect, 1.0), max(1 / aspect, 1.0)

    @property
    def rate(self) -> float:
        """The usual frames a second, which a pause does not lower."""
        return float(np.clip(1 / np.median(self.tracks.frames.duration), 1, 240))

    def chosen(self, choice: TrackChoice) -> list[int]:
        ids = [track["track"] for track in self.tracks.tracks]
        if choice == "main":
            return self.tracks.main_tracks()
        return [track for track in ids if choice in ("all", track)]

    def faces(self, choice: TrackChoice) -> Landmarks:
        return self.tracks.landmarks[np.isin(self.tracks.landmarks.track, self.chosen(choice))]

    def open(self) -> "VideoReader":
        from vidalign.media.reader import VideoReader

        if not self.path.exists():
            raise InputError("missing", f"it is no longer at {self.path}; say where the videos are with --root")
        if not FileState(*(self.tracks.info[name] for name in FileState._fields)).describes(self.path):
            raise InputError("changed", "it has changed since it was tracked; run `vidalign track` again")
        return VideoReader(self.path)

    def pictures(self, reader: "VideoReader", stop: int | None = None) -> Iterator[tuple[int, "VideoFrame"]]:
        """Frames before `stop` with their numbers, checked against the table so that none gets another's points."""
        times, count = self.tracks.frames.time[:stop], 0
        for tracked, (picture, time) in zip(times, reader.pictures(), strict=False):
            if abs(time - tracked) > 1e-6:
                break
            self.context.beat(count, count / len(times))
            yield count, picture
            count += 1
        if count < len(times):
            raise InputError("changed", f"frame {count} does not decode as it did; run `vidalign track --redo` on it")
