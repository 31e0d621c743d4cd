"""Runs the tracker on frames in memory, for experiments that edit or choose them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from vidalign.arrays import Grey, Shapes, to_points
from vidalign.frame import Frame
from vidalign.media.reader import VideoReader
from vidalign.models.model import Model, load_model
from vidalign.settings import Settings
from vidalign.track.finishing import Rows
from vidalign.track.tracker import FaceTracker

FPS = 25


class Found(NamedTuple):
    rows: Rows
    cuts: list[int]  # the numbers of the frames that begin a new shot
    frames: int

    @property
    def tracks(self) -> int:
        return len(set(self.rows.track))

    def shapes_in(self, number: int) -> Shapes:
        return to_points(self.rows.points[self.rows.frame == number])


def read_frames(path: Path) -> Iterator[Frame]:
    with VideoReader(path) as reader:
        yield from reader.frames()


def track_frames(frames: Iterable[Frame], model: Model | None = None, smooth: bool = True) -> Found:
    tracker = FaceTracker(model or load_model(), Settings(smooth=smooth))
    parts = [part for frame in frames for part in tracker.push(frame)] + tracker.finish(1 / FPS)
    infos = [info for part in parts for info in part.frames]
    cuts = [later.number for earlier, later in pairwise(infos) if later.shot != earlier.shot]
    return Found(Rows.joined([part.rows for part in parts]), cuts, len(infos))


def track_pictures(pictures: Iterable[Grey]) -> Found:
    return track_frames(Frame.of(picture, number / FPS, number) for number, picture in enumerate(pictures))
