"""The life of one worker process."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from vidalign.engine.startup import skip_pandas, skip_scipy_probe
from vidalign.engine.units import Context, attempt

BEAT_SECONDS = 0.25


def serve(pipe: Connection) -> None:
    """Take a pickled task, then units until the pipe closes. Messages back are (kind, payload)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides what stops.
    threading.Thread(target=_follow_parent, daemon=True).start()
    skip_pandas()
    skip_scipy_probe()
    from vidalign.compiled import on_compile

    sent = 0.0

    def beat(frames: int, share: float) -> None:
        nonlocal sent
        if (now := time.monotonic()) - sent >= BEAT_SECONDS:
            sent = now
            pipe.send(("beat", (frames, share)))

    with suppress(EOFError, ConnectionError), on_compile(lambda: pipe.send(("compiling", None))):
        task = pickle.loads(pipe.recv_bytes())
        pipe.send(("ready", None))
        while True:
            unit, spare_core = pipe.recv()
            pipe.send(("done", attempt(task, unit, Context(beat, spare_core))))


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
