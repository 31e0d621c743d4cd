"""Decodes on a thread of its own, a little ahead of whoever takes the frames."""

import queue
import threading
from collections.abc import Generator, Iterator

from vidalign.frame import Frame

BUNDLE_BYTES = 2 << 20  # of luma, handed over at once: waking a thread for each small frame costs more than it
BUNDLES = 2


def read_ahead(frames: Iterator[Frame]) -> Generator[Frame, None, None]:
    """The same frames. Close the generator before their reader."""
    bundles: queue.Queue[list[Frame] | BaseException | None] = queue.Queue(BUNDLES)
    stop = threading.Event()

    def decode() -> None:
        bundle: list[Frame] = []
        try:
            for frame in frames:
                bundle.append(frame)
                if stop.is_set():
                    break
                if len(bundle) * frame.luma.size >= BUNDLE_BYTES or len(bundle) >= 32:
                    bundles.put(bundle)
                    bundle = []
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
            yield from item
    finally:
        stop.set()
        while item is not None:
            item = bundles.get()
