"""Gets given frames back from a video."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import TypeVar

import numpy as np

from vidalign.errors import InputError
from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Frame
from vidalign.media.choice import EXACT
from vidalign.media.colour import Picture
from vidalign.media.excerpt import CannotSeek, Excerpt
from vidalign.media.indexing import read_index
from vidalign.media.reader import DecodedFrame, VideoReader
from vidalign.media.sequence import SequenceReader
from vidalign.sources.source import Source

LEAST_SKIP = 0.1  # seconds; without a longer step, listing the packets costs more than it saves
DECODES_DIFFERENTLY = "it does not decode as it did when it was tracked; run `vidalign track --redo` on it"
Decoded = TypeVar("Decoded", Frame, DecodedFrame)


def pictures_at(
    path: Source, times: Array, size: tuple[int, int], may_seek: bool, beat: Callable[[], None]
) -> Generator[Picture, None, None]:
    """In colour. `size` is the width and height that the video was tracked at."""
    with closing(_read_at(path, times, may_seek, beat, VideoReader.pictures)) as found:
        for reader, frame in found:
            yield reader.in_colour(frame.picture, size)


def frames_at(path: Source, times: Array, may_seek: bool, beat: Callable[[], None]) -> Generator[Frame, None, None]:
    """As they are tracked."""
    with closing(_read_at(path, times, may_seek, beat, VideoReader.frames)) as found:
        for _, frame in found:
            yield frame


def _read_at(
    path: Source,
    times: Array,
    may_seek: bool,
    beat: Callable[[], None],
    read: Callable[[VideoReader, Excerpt | None], Iterator[Decoded]],
) -> Generator[tuple[VideoReader, Decoded], None, None]:
    """The frames with exactly these rising times: by seeking as far as that works, then by decoding from the start."""
    done = 0
    if may_seek and np.diff(times, prepend=0).max(initial=0) > LEAST_SKIP:
        with suppress(CannotSeek):
            excerpt = _excerpt_at(path, times, beat)
            with VideoReader(path, beat) as reader:
                for frame in read(reader, excerpt):
                    if frame.corrupt:
                        break
                    yield reader, frame
                    done += 1
    if done == len(times):
        return
    with VideoReader(path, beat) as reader:
        for frame in read(reader, None):
            if frame.time > times[done] + EXACT:
                break
            if frame.time >= times[done] - EXACT:
                yield reader, frame
                done += 1
                if done == len(times):
                    return
    raise InputError("changed", DECODES_DIFFERENTLY)


def sequence_pictures_at(folder: Source, fps: float, numbers: Array) -> Generator[Picture, None, None]:
    reader = SequenceReader(folder, fps)
    for number in reader.fetching_ahead(numbers.tolist()):
        yield Picture(*reader.picture(number, colour=True))


def _excerpt_at(path: Source, times: Array, beat: Callable[[], None]) -> Excerpt:
    index = read_index(path, times[0], times[-1] + 1, beat)
    frames = np.searchsorted(index.times, times - EXACT)
    if frames[-1] == len(index.times) or (np.abs(index.times[frames] - times) > EXACT).any():
        raise CannotSeek("it lists other times")
    return index.excerpt(frames, last_duration=0.0)
