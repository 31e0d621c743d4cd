"""The frames around a correction, and the model that looks at them."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.errors import InputError
from vidalign.geometry.arrays import Array, Shapes, to_points
from vidalign.geometry.frame import Frame, stretched
from vidalign.media.choice import EXACT
from vidalign.media.excerpt import CannotSeek
from vidalign.media.pictures import DECODES_DIFFERENTLY, _excerpt_at
from vidalign.media.reader import VideoReader
from vidalign.media.sequence import SequenceReader
from vidalign.models.model import Model
from vidalign.settings import Settings
from vidalign.sources.source import Source
from vidalign.store.arrays import Frames

HELD_BYTES = 400 << 20  # of decoded frames: the next correction is usually near the last
READ_AHEAD_BYTES = HELD_BYTES // 4


class Footage:
    """An *index* is a frame's row in `frames`."""

    def __init__(
        self,
        path: Callable[[], Source],
        info: dict[str, Any],
        frames: Frames,
        settings: Settings,
        model: Callable[[], Model],
        alive: Callable[[], None] = lambda: None,
    ) -> None:
        """`info` is the video's row of `videos`. The path and the model are asked for when they are needed."""
        self._path, self._info, self._frames, self._model, self._alive = path, info, frames, model, alive
        self.settings = settings
        self._held: OrderedDict[int, Frame] = OrderedDict()
        self._frame_bytes = info["width"] * info["height"]

    @cached_property
    def model(self) -> Model:
        return self._model()

    @cached_property
    def aligner(self) -> Aligner:
        return self.model.aligner()

    def in_square(self, points: Array) -> Shapes:
        """From the tables' (..., 2) coordinates."""
        aspect = self._info["pixel_aspect"]
        return stretched(to_points(points), max(aspect, 1.0), max(1 / aspect, 1.0))

    def frames(self, indices: Array) -> list[Frame]:
        missing = np.setdiff1d(indices, list(self._held))
        for index, frame in zip(missing.tolist(), self._decoded(missing), strict=True):
            if frame.geometry.output_size != (self._info["width"], self._info["height"]):
                raise InputError("changed", DECODES_DIFFERENTLY)
            self._held[index] = frame._replace(luma=frame.luma.copy())
        for index in indices.tolist():
            self._held.move_to_end(index)
        frames = [self._held[index] for index in indices.tolist()]
        while len(self._held) * self._frame_bytes > HELD_BYTES:
            self._held.popitem(last=False)
        return frames

    def walk(self, indices: Array) -> Iterator[tuple[int, Frame]]:
        """For a caller who may stop early: a second or so is decoded at first, and then ever more."""
        start, count = 0, 32
        while len(some := indices[start : start + count]):
            yield from zip(some.tolist(), self.frames(some), strict=True)
            start, count = start + count, max(count, min(2 * count, READ_AHEAD_BYTES // self._frame_bytes))

    def _decoded(self, indices: Array) -> Iterator[Frame]:
        """By seeking where that works. What a decoder makes of damage depends on all that it has decoded before."""
        if not len(indices):
            return
        path, times, done = self._path(), self._frames.time[indices], 0
        if self.settings.sequences is not None and self._info["time_base"] is None:
            sequence = SequenceReader(path, self.settings.sequences)
            for number in sequence.fetching_ahead(self._frames.frame[indices].tolist()):
                yield Frame(*sequence.picture(number))
            return
        if self._info["status"] == "ok":
            with suppress(CannotSeek), VideoReader(path, self._alive) as reader:
                for frame in reader.frames(_excerpt_at(path, times, self._alive)):
                    if frame.corrupt:
                        break
                    yield frame
                    done += 1
        if done < len(times):
            yield from self._from_start(path, times[done:])

    def _from_start(self, path: Source, times: Array) -> Iterator[Frame]:
        with VideoReader(path, self._alive) as reader:
            frames = reader.frames()
            for time in times:
                frame = next((frame for frame in frames if frame.time >= time - EXACT), None)
                if frame is None or frame.time > time + EXACT:
                    raise InputError("changed", DECODES_DIFFERENTLY)
                yield frame
