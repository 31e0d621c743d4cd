"""Reads a folder of numbered pictures as a video."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from vidalign.errors import FetchError, InputError, reading_input
from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Frame, Geometry, Orientation
from vidalign.media.choice import FrameChoice
from vidalign.media.photo import read_photo
from vidalign.settings import MOST_PIXELS
from vidalign.sources.ahead import begun_ahead
from vidalign.sources.kinds import sequence_pictures
from vidalign.sources.opening import prefetch
from vidalign.sources.source import Source

PREFETCHED_BYTES = 3 << 20  # of each coming picture; together they must fit the cache


class SequenceReader(AbstractContextManager["SequenceReader"]):
    """A picture's place in the folder's order is its frame number, even after one that cannot be read."""

    def __init__(self, folder: Source, fps: float) -> None:
        with reading_input():
            self._files = sequence_pictures(folder)
        self._fps = fps
        self.stated_seconds = len(self._files) / fps
        self.last_duration = 1 / fps
        self._unreadable: list[str] = []
        self._first_geometry = Geometry.of(self._first_picture().shape, Orientation())
        self._geometries: dict[tuple[int, ...], Geometry] = {}

    def __exit__(self, *_: object) -> None:
        pass

    def frames(self, choice: FrameChoice) -> Iterator[Frame]:
        edges = np.arange(len(self._files) + 1) / self._fps
        chosen = np.flatnonzero(choice.takes(edges[:-1], edges[1:], np.array(True)))
        for number in self.fetching_ahead(chosen.tolist()):
            try:
                luma, geometry = self.picture(number)
            except FetchError:
                raise
            except InputError as error:
                self._unreadable.append(f"{self._files[number].name}: {error}")
                continue
            self.last_duration = choice.last_duration(edges[number], edges[number + 1], edges[-1])
            yield Frame(luma, geometry, time=float(edges[number]), number=number)

    def fetching_ahead(self, numbers: list[int]) -> Iterator[int]:
        """The same numbers, of pictures that are about to be read."""
        for number, _ in begun_ahead(numbers, lambda number: prefetch(self._files[number], 0, PREFETCHED_BYTES)):
            yield number

    def picture(self, number: int, colour: bool = False) -> tuple[Array, Geometry]:
        pixels = read_photo(self._files[number], MOST_PIXELS, colour)
        size = pixels.shape[:2]
        if size not in self._geometries:
            self._geometries[size] = Geometry.of(size, Orientation(), first=self._first_geometry)
        return pixels, self._geometries[size]

    def damage(self) -> InputError | None:
        if not self._unreadable:
            return None
        return InputError("decode_errors", f"unreadable pictures: {len(self._unreadable)}, first {self._unreadable[0]}")

    def facts(self) -> dict[str, Any]:
        width, height = self._first_geometry.output_size
        return {"width": width, "height": height, "rotation": 0, "pixel_aspect": 1.0, "has_audio": False}

    def _first_picture(self) -> Array:
        errors = []
        for file in self._files:
            try:
                return read_photo(file, MOST_PIXELS)
            except FetchError:
                raise
            except InputError as error:
                errors.append(InputError(error.code, f"{file.name}: {error}"))
                if error.code == "too_large":
                    break
        raise errors[-1]
