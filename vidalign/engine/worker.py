"""The life of one worker process."""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import time
from contextlib import AbstractContextManager, ExitStack, suppress
from multiprocessing.connection import Connection

from vidalign.engine.startup import making_lasting_objects, skip_pandas, skip_scipy_probe
from vidalign.engine.units import Context, attempt

BEAT_SECONDS = 0.25


def serve(pipe: Connection) -> None:
    """Take a pickled task, then units until the pipe closes. Messages back are (kind, payload)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides what stops.
    threading.Thread(target=_follow_parent, daemon=True).start()
    skip_pandas()
    messages = Messages(pipe)
    with suppress(EOFError, ConnectionError), ExitStack() as stack:
        with making_lasting_objects():
            task = pickle.loads(pipe.recv_bytes())
            if getattr(task, "compiles", False):
                skip_scipy_probe()
                from vidalign.kernels.compiled import around_compiling

                stack.enter_context(around_compiling(messages.compiling))
            gc.freeze()
        messages.send("ready")
        while True:
            unit, spare_core = pipe.recv()
            messages.beat(0, 0.0)
            messages.send("done", attempt(task, unit, Context(messages.beat, messages.alive, spare_core)))


class Messages:
    """To the parent, from the task's thread or its decoder's."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self._progress = 0, 0.0
        self._last_beat = 0.0

    def send(self, kind: str, payload: object = None) -> None:
        with self._lock:
            self._pipe.send((kind, payload))

    def compiling(self) -> AbstractContextManager[None]:
        self.send("compiling")
        return making_lasting_objects()

    def beat(self, frames: int, share: float) -> None:
        self._progress = frames, share
        self.alive()

    def alive(self) -> None:
        if (now := time.monotonic()) - self._last_beat >= BEAT_SECONDS:
            self._last_beat = now
            self.send("beat", self._progress)


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
