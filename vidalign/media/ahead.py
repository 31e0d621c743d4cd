"""Decodes a little ahead of whoever takes the frames."""

import queue
import threading
from collections.abc import Generator, Iterator
from itertools import takewhile

from vidalign.geometry.frame import Frame

BUNDLE_BYTES = 2 << 20  # of luma
BUNDLE_FRAMES = 32
BUNDLES = 2  # that a thread may be ahead


def in_bundles(frames: Iterator[Frame]) -> Generator[list[Frame], None, None]:
    """Small frames come several at once. Switching between decoding and tracking for each would empty the cache."""
    bundle = []
    for frame in frames:
        bundle.append(frame)
        if len(bundle) * frame.luma.size >= BUNDLE_BYTES or len(bundle) >= BUNDLE_FRAMES:
            yield bundle
            bundle = []
    yield bundle


def read_ahead(frames: Iterator[Frame]) -> Generator[list[Frame], None, None]:
    """The same bundles, from a thread of its own. Close the generator before their reader."""
    bundles: queue.Queue[list[Frame] | BaseException | None] = queue.Queue(BUNDLES)
    stop = threading.Event()

    def decode() -> None:
        try:
            for bundle in in_bundles(takewhile(lambda _: not stop.is_set(), frames)):
                bundles.put(bundle)
        except BaseException as error:
            bundles.put(error)
        bundles.put(None)

    threading.Thread(target=decode, name="decoder", daemon=True).start()
    item: list[Frame] | BaseException | None = []
    try:
        while (item := bundles.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        stop.set()
        while item is not None:
            item = bundles.get()
