"""The last seconds of frames, for following a new face back to where it appeared."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vidalign.geometry.frame import Frame, Geometry, shrink

LOOK_BACK_SECONDS = 3.0
BUDGET = 150_000_000  # bytes
# Larger frames are halved: holding them would push the decoder's own out of the cache.
MAX_ANCHOR_PIXELS, MAX_BETWEEN_PIXELS = 1_000_000, 600_000

_resized = lru_cache(maxsize=4)(Geometry.resized)


class Held(NamedTuple):
    position: int  # among the frames that the tracker was given
    frame: Frame


Stride = list[Held]  # the frames after one anchor, up to and with the next


class History:
    def __init__(self) -> None:
        self._strides: deque[Stride] = deque()
        self._bytes = 0

    def add(self, stride: Stride) -> None:
        kept = [_smaller(held, MAX_BETWEEN_PIXELS) for held in stride[:-1]] + [_smaller(stride[-1], MAX_ANCHOR_PIXELS)]
        self._strides.append(kept)
        self._bytes += _bytes_of(kept)
        oldest_time = stride[-1].frame.time - LOOK_BACK_SECONDS
        while self._strides[0][0].frame.time < oldest_time or self._bytes > BUDGET:
            self._bytes -= _bytes_of(self._strides.popleft())
            if not self._strides:
                return

    def backwards(self, latest: Stride) -> Iterator[Stride]:
        """The strides from the anchor of `latest`, which is not yet held, into the past."""
        between = latest[-2::-1]
        for stride in reversed(self._strides):
            if stride[0].frame.time < latest[-1].frame.time - LOOK_BACK_SECONDS:
                break
            yield [*between, stride[-1]]
            between = stride[-2::-1]
        if between:
            yield between


def _smaller(held: Held, most_pixels: int) -> Held:
    frame = held.frame
    rows, columns = frame.luma.shape
    if rows * columns <= most_pixels:
        return held
    while rows * columns > most_pixels:
        rows, columns = max(2, rows // 2), max(2, columns // 2)
    luma = shrink(frame.luma, (columns, rows))
    return Held(held.position, frame._replace(luma=luma, geometry=_resized(frame.geometry, luma.shape)))


def _bytes_of(stride: Stride) -> int:
    """A view holds its frame's colour too."""
    return sum(held.frame.luma.size * (1 if held.frame.luma.flags.owndata else 2) for held in stride)
