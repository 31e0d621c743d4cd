"""The last seconds of luma, for tracking a new face backwards."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from vidalign.arrays import Array
from vidalign.frame import Frame, shrink

LOOK_BACK_SECONDS = 2.0
BUDGET = 192_000_000  # bytes
SLAB = 6_400_000  # large enough for huge pages: faulting in small ones costs more than copying into them
MAX_PIXELS = 1_000_000  # 720p is kept whole, and 1080p is halved, since copying it costs a tenth of decoding it

_idle: list[Array] = []  # slabs of finished videos: the next video need not fault in new ones


class History:
    """Holds copies, since a view would pin the decoder's whole frame and push its buffers out of the cache."""

    def __init__(self) -> None:
        self._frames: deque[tuple[int, Frame, Array]] = deque()
        self._spare: list[Array] = []
        self._slabs = 0
        self._used = 0  # bytes of the latest slab

    def add(self, position: int, frame: Frame) -> None:
        """Keep the frame, halved as often as it takes for all frames at the present rate to fit the budget."""
        step = frame.time - self._frames[-1][1].time if self._frames else LOOK_BACK_SECONDS
        allowed = min(MAX_PIXELS, max(0.75 * BUDGET * step / LOOK_BACK_SECONDS, 250_000))
        while self._frames and self._frames[0][1].time < frame.time - LOOK_BACK_SECONDS:
            self._drop_oldest()
        rows, columns = frame.luma.shape
        while rows * columns > allowed:
            rows, columns = max(2, rows // 2), max(2, columns // 2)
        slab = self._room_for(rows * columns)
        copy = slab[self._used : self._used + rows * columns].reshape(rows, columns)
        self._used += rows * columns
        shrink(frame.luma, (columns, rows), copy)
        geometry = frame.geometry if copy.shape == frame.luma.shape else frame.geometry.resized(copy.shape)
        self._frames.append((position, Frame(copy, geometry, frame.full_range, frame.time), slab))

    def before(self, position: int) -> Iterator[tuple[int, Frame]]:
        """Earlier frames, the latest first."""
        return ((earlier, frame) for earlier, frame, _ in reversed(self._frames) if earlier < position)

    def frames(self) -> Iterator[tuple[int, Frame]]:
        """All of them, the earliest first."""
        return ((position, frame) for position, frame, _ in self._frames)

    def frame_at(self, position: int) -> Frame | None:
        index = position - self._frames[0][0] if self._frames else -1
        return self._frames[index][1] if 0 <= index < len(self._frames) else None

    def forget_before(self, position: int) -> None:
        while self._frames and self._frames[0][0] < position:
            self._drop_oldest()

    def clear(self) -> None:
        while self._frames:
            self._drop_oldest()
        _idle.extend(self._spare)
        self._spare, self._slabs = [], 0

    def _drop_oldest(self) -> None:
        slab = self._frames.popleft()[2]
        if not self._frames or self._frames[0][2] is not slab:
            self._spare.append(slab)

    def _room_for(self, size: int) -> Array:
        if self._frames and self._used + size <= SLAB:
            return self._frames[-1][2]
        if not self._spare and (self._slabs + 1) * SLAB <= BUDGET:
            self._spare.append(_slab())
            self._slabs += 1
        while not self._spare:
            self._drop_oldest()
        self._used = 0
        return self._spare.pop()


def _slab() -> Array:
    try:
        return _idle.pop()
    except IndexError:
        return np.empty(SLAB, np.uint8)
