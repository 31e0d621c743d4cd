"""The last seconds of frames, for following a new face back to where it appeared."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame, Geometry
from vidalign.kernels.compiled import luma_kernel
from vidalign.kernels.intrinsics import CACHE_LINE, LANES, pointer, prefetch, stream_lanes

LOOK_BACK_SECONDS = 3.0
BUDGET = 66_000_000  # bytes: 2 s of 1080p at 60 frames a second
# Larger frames are halved, since copying 1080p costs a tenth of decoding it.
MAX_ANCHOR_PIXELS, MAX_BETWEEN_PIXELS = 1_000_000, 600_000
MAX_UNCOPIED_PIXELS = 110_000  # The decoder's own frames of this size all fit in the cache.
MAX_STRIDE_PIXELS = 4_000_000  # of the frames between two anchors together, which bounds them at any frame rate

_resized = lru_cache(maxsize=4)(Geometry.resized)


@lru_cache(maxsize=2)
def _spare(size: int) -> list[Array]:
    """The memory of copies that are no longer held: new memory is far slower to write to."""
    return []


class Held(NamedTuple):
    position: int  # among the frames that the tracker was given
    frame: Frame
    memory: Array | None = None  # if the frame is a copy


Stride = list[Held]  # the frames after one anchor, up to and with the next


class History:
    def __init__(self) -> None:
        self._strides: deque[Stride] = deque()
        self._bytes = 0

    def add(self, stride: Stride) -> None:
        most_between = min(MAX_BETWEEN_PIXELS, MAX_STRIDE_PIXELS // max(1, len(stride) - 1))
        kept = [_copied(held, most_between) for held in stride[:-1]] + [_copied(stride[-1], MAX_ANCHOR_PIXELS)]
        self._strides.append(kept)
        self._bytes += _bytes_of(kept)
        oldest_time = stride[-1].frame.time - LOOK_BACK_SECONDS
        while self._strides and (self._strides[0][0].frame.time < oldest_time or self._bytes > BUDGET):
            self._drop_oldest()

    def clear(self) -> None:
        while self._strides:
            self._drop_oldest()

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

    def _drop_oldest(self) -> None:
        stride = self._strides.popleft()
        self._bytes -= _bytes_of(stride)
        for memory in (held.memory for held in stride if held.memory is not None):
            _spare(len(memory)).append(memory)


def _copied(held: Held, most_pixels: int) -> Held:
    """A view would pin the decoder's whole frame, and push its buffers out of the cache."""
    frame, luma = held.frame, held.frame.luma
    rows, columns = luma.shape
    if rows * columns <= MAX_UNCOPIED_PIXELS:
        return held
    while rows * columns > most_pixels:
        rows, columns = max(2, rows // 2), max(2, columns // 2)
    if luma.shape not in ((rows, columns), (2 * rows, 2 * columns)):
        luma = cv2.resize(luma, (columns, rows))  # It skips pixels, but 4K has little detail that fine.
    padded = columns + -columns % LANES
    memory = _memory(rows * padded + LANES)
    target = memory[-memory.ctypes.data % LANES :][: rows * padded].reshape(rows, padded)
    _copy(luma, target, np.empty(padded, np.uint8))
    geometry = frame.geometry if frame.luma.shape == (rows, columns) else _resized(frame.geometry, (rows, columns))
    return Held(held.position, frame._replace(luma=target[:, :columns], geometry=geometry), memory)


def _memory(size: int) -> Array:
    try:
        return _spare(size).pop()
    except IndexError:
        return np.empty(size, np.uint8)


@luma_kernel
def _copy(luma: Grey, target: Grey, line: Array) -> None:
    """Halved, if `target` has half the rows. Few copies are ever read, so they go past the cache, which is faster."""
    start, stride = np.int64(luma.ctypes.data), luma.strides[0]
    step = len(luma) // len(target)
    for row in range(len(target)):
        for ahead in range(step * (row + 2), step * (row + 3)):
            for column in range(0, luma.shape[1], CACHE_LINE):
                prefetch(start + ahead * stride + column)
        if step == 1:
            source = pointer(start + row * stride, np.uint8)
            for column in range(luma.shape[1]):
                line[column] = source[column]
        else:
            upper = pointer(start + 2 * row * stride, np.uint16)
            lower = pointer(start + (2 * row + 1) * stride, np.uint16)
            for column in range(luma.shape[1] // 2):  # Each load is two pixels.
                above, below = upper[column], lower[column]
                line[column] = np.uint16((above & 255) + (above >> 8) + (below & 255) + (below >> 8) + 2) >> 2
        for column in range(0, len(line), LANES):
            stream_lanes(np.int64(target.ctypes.data) + row * len(line) + column, np.int64(line.ctypes.data) + column)


def _bytes_of(stride: Stride) -> int:
    return sum(held.frame.luma.size for held in stride)
