"""Tracks a file, or pictures in memory, with the working tree or the last release. The release's rows are cached."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

import vidalign
from bench import side
from bench.common import computed_once
from bench.held_out import Clips
from bench.versions import RELEASE, Version
from vidalign.engine.units import ONE_THREAD
from vidalign.geometry.arrays import Array, Grey, Shapes, to_points

FPS = 25
_RELEASE = Version(RELEASE, **ONE_THREAD)


class Picture(NamedTuple):
    number: int
    time: float
    grey: Grey


class Found(NamedTuple):
    rows: vidalign.Landmarks
    cuts: list[int]  # the numbers of the frames that begin a new shot
    frames: int

    @staticmethod
    def of(columns: dict[str, Array], frames: Array, shots: Array) -> "Found":
        return Found(vidalign.Landmarks(**columns), frames[1:][np.diff(shots) != 0].tolist(), len(frames))

    @property
    def tracks(self) -> int:
        return len(set(self.rows.track))

    def shapes_in(self, number: int) -> Shapes:
        return to_points(self.rows.points[self.rows.frame == number])

    def by_frame(self) -> list[Shapes]:
        return [self.shapes_in(number) for number in range(self.frames)]


def read_frames(path: Path, wanted: Callable[[int, float], bool] = lambda number, time: True) -> Iterator[Picture]:
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        for number, frame in enumerate(container.decode(stream)):
            if wanted(number, time := number / float(stream.average_rate or FPS)):
                yield Picture(number, time, np.rot90(frame.to_ndarray(format="gray"), round(frame.rotation / 90)))


def numbered(greys: Iterable[Grey]) -> Iterator[Picture]:
    return (Picture(number, number / FPS, grey) for number, grey in enumerate(greys))


def _through_tracker(track: Callable[..., tuple], pictures: Iterable[Picture], settings: dict) -> tuple:
    pictures = list(pictures)
    numbers = np.array([picture.number for picture in pictures])
    columns, frames, shots = track([picture[1:] for picture in pictures], settings)
    return columns | {"frame": numbers[columns["frame"]]}, numbers[frames], shots


def track_frames(pictures: Iterable[Picture], **settings: object) -> Found:
    return Found.of(*_through_tracker(side.track_pictures, pictures, settings))


@dataclass(frozen=True)
class Trial:
    """Which version and model track, and which of the real clips are used."""

    is_release: bool = False
    model: str = "research"
    clips: Clips = Clips.ALL
    with_peers: bool = False

    def file(self, path: Path, **settings: object) -> Found:
        return _tracked(self.is_release, path, model=self.model, **settings)

    def pictures(self, name: object, make: Callable[[], Iterable[Picture]], **settings: object) -> Found:
        """The name must tell these pictures from all others: it is their key in the cache."""
        settings |= {"model": self.model}
        if not self.is_release:
            return track_frames(make(), **settings)

        def track() -> tuple:
            return _through_tracker(lambda *arguments: _RELEASE.call("track_pictures", *arguments), make(), settings)

        return Found.of(*computed_once(f"{RELEASE}-rows", (name, settings), track))


@cache
def _tracked(is_release: bool, path: Path, **settings: object) -> Found:
    if not is_release:
        return Found.of(*side.track_file(path, settings))
    key = path.parts[-3:], path.stat().st_size, settings
    return Found.of(*computed_once(f"{RELEASE}-rows", key, lambda: _RELEASE.call("track_file", path, settings)))


OURS = Trial()
found_in = OURS.file
