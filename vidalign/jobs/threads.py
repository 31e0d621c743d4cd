"""Holds BLAS and OpenCV to one thread while vidalign works in the caller's process, as they are in a worker.

Our arrays are too small to share out, and between two calls their idle threads spin, which costs a core each.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ContextDecorator
from functools import cache
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
SetLimit = Callable[[int], object]


class OneThread(ContextDecorator):
    """The limits are the whole process's, so the first call to begin sets them and the last to end takes them back."""

    def __init__(self) -> None:
        self._lock, self._calls = threading.Lock(), 0
        self._callers_limits: list[tuple[SetLimit, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._callers_limits = [(set_limit, limit) for get, set_limit in _pools() if (limit := get()) > 1]
                for set_limit, _ in self._callers_limits:
                    set_limit(1)
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                for set_limit, limit in self._callers_limits:
                    set_limit(limit)

    def between_items(self, items: Iterator[Item]) -> Iterator[Item]:
        """Whoever takes the items has their own limits while they use each."""
        while True:
            with self:
                item = next(items, None)
            if item is None:
                return
            yield item


@cache
def _pools() -> list[tuple[Callable[[], int], SetLimit]]:
    blas = ThreadpoolController().select(user_api="blas").lib_controllers
    return [(cv2.getNumThreads, _set_opencv_limit), *((one.get_num_threads, one.set_num_threads) for one in blas)]


def _set_opencv_limit(limit: int) -> None:
    """0 also means one thread. 1 would stop OpenCV 4's pool, and so hang a forked child, which has lost its threads."""
    cv2.setNumThreads(0 if limit == 1 else limit)


one_thread = OneThread()
