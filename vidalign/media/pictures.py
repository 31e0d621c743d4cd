"""Gets the colour pictures of given frames back from a video."""

from collections.abc import Callable, Generator
from contextlib import suppress

import numpy as np

from vidalign.errors import InputError
from vidalign.geometry.arrays import Array
from vidalign.media.choice import EXACT
from vidalign.media.colour import Picture
from vidalign.media.excerpt import CannotSeek, Excerpt
from vidalign.media.indexing import read_index
from vidalign.media.reader import VideoReader
from vidalign.media.sequence import SequenceReader
from vidalign.sources.source import Source

LEAST_SKIP = 0.1  # seconds; without a longer step, listing the packets costs more than it saves
DECODES_DIFFERENTLY = "it does not decode as it did when it was tracked; run `vidalign track --redo` on it"


def pictures_at(
    path: Source, times: Array, size: tuple[int, int], may_seek: bool, beat: Callable[[], None]
) -> Generator[Picture, None, None]:
    """The frames with exactly these rising times: by seeking as far as that works, then by decoding from the start.

    `size` is the width and height that the video was tracked at.
    """
    done = 0
    if may_seek and np.diff(times, prepend=0).max(initial=0) > LEAST_SKIP:
        with suppress(CannotSeek):
            excerpt = _excerpt_at(path, times, beat)
            with VideoReader(path, beat) as reader:
                for frame in reader.pictures(excerpt):
                    if frame.picture.is_corrupt:
                        break
                    yield reader.in_colour(frame.picture, size)
                    done += 1
    if done == len(times):
        return
    with VideoReader(path, beat) as reader:
        for frame in reader.pictures():
            if frame.time > times[done] + EXACT:
                break
            if frame.time >= times[done] - EXACT:
                yield reader.in_colour(frame.picture, size)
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
