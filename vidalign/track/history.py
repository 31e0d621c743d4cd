"""The last seconds of frames, for following a new face back to where it appeared."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame, Geometry
from vidalign.kernels.compiled import inner_kernel, luma_kernel
from vidalign.kernels.intrinsics import CACHE_LINE, LANES, pointer, prefetch, stream_lanes, two_pixels

LOOK_BACK_SECONDS = 3.0
BUDGET = 66_000_000  # bytes: 2 s of 1080p at 60 frames a second
# Larger frames are shrunk, since copying 1080p costs a tenth of decoding it. In a close-up, a new face is either large
# too, or so small that its frames between anchors are mostly blends.
MAX_ANCHOR_PIXELS, MAX_BETWEEN_PIXELS, MAX_CLOSE_UP_PIXELS = 1_000_000, 600_000, 140_000
MAX_UNCOPIED_PIXELS = 110_000  # The decoder's own frames of this size all fit in the cache.
MAX_STRIDE_PIXELS = 4_000_000  # of the frames between two anchors together, which bounds them at any frame rate


@lru_cache(maxsize=8)
def _shrunk(geometry: Geometry, step: int, reads_two_rows: bool) -> Geometry:
    """Of a copy with a pixel for each `step` x `step`. One row alone lies half a row under the middle of those."""
    lag = np.array([step - 1, step - 1 if reads_two_rows else step]) / 2
    to_stored = geometry.to_stored - np.column_stack([np.zeros((2, 2)), lag])
    return replace(geometry, to_stored=to_stored / step)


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

    def add(self, stride: Stride, is_close_up: bool) -> None:
        most_between = MAX_CLOSE_UP_PIXELS if is_close_up else MAX_BETWEEN_PIXELS
        most_between = min(most_between, MAX_STRIDE_PIXELS // max(1, len(stride) - 1))
        kept = [_copied(held, most_between, reads_two_rows=False) for held in stride[:-1]]
        kept.append(_copied(stride[-1], MAX_ANCHOR_PIXELS, reads_two_rows=True))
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


def _copied(held: Held, most_pixels: int, reads_two_rows: bool) -> Held:
    """A view would pin the decoder's whole frame, and push its buffers out of the cache."""
    frame, luma, step = held.frame, held.frame.luma, 1
    if luma.size <= MAX_UNCOPIED_PIXELS:
        return held
    while luma.size > most_pixels * step**2 and min(luma.shape) >= 4 * step:
        step *= 2
    rows, columns = luma.shape[0] // step, luma.shape[1] // step
    padded = columns + -columns % LANES
    memory = _memory(rows * padded + LANES)
    target = memory[-memory.ctypes.data % LANES :][: rows * padded].reshape(rows, padded)
    _copy(luma, step, reads_two_rows and step > 1, target, np.empty(padded, np.uint8))
    geometry = frame.geometry if step == 1 else _shrunk(frame.geometry, step, reads_two_rows)
    return Held(held.position, frame._replace(luma=target[:, :columns], geometry=geometry), memory)


def _memory(size: int) -> Array:
    try:
        return _spare(size).pop()
    except IndexError:
        return np.empty(size, np.uint8)


@luma_kernel
def _copy(luma: Grey, step: int, reads_two_rows: bool, target: Grey, line: Array) -> None:
    """The mean of the middle two columns of every `step`, in its middle two rows or the lower of them.

    Few copies are ever read, so they go past the cache, which is faster.
    """
    stride, columns = luma.strides[0], luma.shape[1] // step
    for row in range(len(target)):
        lower = np.int64(luma.ctypes.data) + (step * row + step // 2) * stride
        upper = lower - reads_two_rows * stride
        for column in range(0, luma.shape[1], CACHE_LINE):
            prefetch(lower + 2 * step * stride + column)
            prefetch(upper + 2 * step * stride + column)
        # Each size of load is written out, so that its loop runs in vector registers.
        if step == 1:
            for column in range(columns):
                line[column] = pointer(lower, np.uint8)[column]
        elif step == 2:
            for column in range(columns):
                line[column] = _mean(pointer(upper, np.uint16)[column], pointer(lower, np.uint16)[column])
        elif step == 4:
            for column in range(columns):
                line[column] = _mean(pointer(upper, np.uint32)[column] >> 8, pointer(lower, np.uint32)[column] >> 8)
        else:
            for column in range(columns):
                at = step * column + step // 2 - 1
                line[column] = _mean(two_pixels(upper + at), two_pixels(lower + at))
        for column in range(0, len(line), LANES):
            stream_lanes(np.int64(target.ctypes.data) + row * len(line) + column, np.int64(line.ctypes.data) + column)


@inner_kernel
def _mean(above: int, below: int) -> int:
    """Of the two pixels in the low bytes of each."""
    return int(np.uint16((above & 255) + (above >> 8 & 255) + (below & 255) + (below >> 8 & 255) + 2) >> 2)


def _bytes_of(stride: Stride) -> int:
    return sum(held.frame.luma.size if held.memory is None else len(held.memory) for held in stride)
