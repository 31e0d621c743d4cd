"""Runs units as Ray tasks, with Ray's own scheduling. Every node must see the same paths."""

import logging
import os
import signal
import threading
import time
from pathlib import Path
from typing import Any, Generic

from vidalign import __version__
from vidalign.engine.units import ATTEMPTS, HANG_SECONDS, ONE_THREAD, Context, Outcome, Task, Unit, Value, Work, attempt
from vidalign.errors import InputError, UsageError, VidalignError

QUEUED = 2  # units in flight for each core of the cluster


class RayCluster(Generic[Work, Value]):
    def __init__(self, task: Task[Work, Value], address: str, workers: int | None, shared: Path) -> None:
        """`shared` is a folder of the output, which every node must be able to see."""
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError as error:
            raise UsageError("--ray needs the `ray` extra: pip install '.[ray]' in vidalign's folder") from error
        self._ray, self._workers = ray, workers
        self._joined_here = not ray.is_initialized()
        if self._joined_here:
            self._join(address)
        self._arguments = ray.put(task), shared, __version__
        # Retries are counted here: allowed any, Ray retries a task that it kills for want of memory without end.
        self._remote = ray.remote(num_cpus=1, max_retries=0)(_run)
        self._running: dict[Any, tuple[Unit[Work], int]] = {}  # by Ray's reference, a unit and its attempt
        self._room, self._counted = 0, -float("inf")

    def has_room(self) -> bool:
        if time.monotonic() - self._counted > 5:  # Nodes come and go.
            self._room = self._workers or QUEUED * max(1, int(self._ray.cluster_resources().get("CPU", 1)))
            self._counted = time.monotonic()
        return len(self._running) < self._room

    def submit(self, unit: Unit[Work], alone: bool, attempts: int = 1) -> None:
        self._running[self._remote.remote(*self._arguments, unit)] = unit, attempts

    def wait(self, seconds: float) -> list[tuple[Unit[Work], Outcome[Value]]]:
        errors = self._ray.exceptions
        deaths = errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError, errors.ObjectLostError
        ready, _ = self._ray.wait(list(self._running), timeout=seconds)
        ended: list[tuple[Unit[Work], Outcome[Value]]] = []
        for reference in ready:
            unit, attempts = self._running.pop(reference)
            try:
                ended.append((unit, self._ray.get(reference)[0]))
            except deaths as error:
                if attempts < ATTEMPTS:
                    self.submit(unit, False, attempts + 1)
                else:
                    reason = f"its Ray worker died or hung {ATTEMPTS} times ({type(error).__name__})"
                    ended.append((unit, InputError("crashed", reason)))
            except errors.RayError as error:
                raise VidalignError(f"Ray could not run the task; is vidalign on every node? {error}") from error
        return ended

    def close(self) -> None:
        """Leaving the cluster ends our tasks. Cancelling one just as it finishes can make Ray abort this process."""
        if self._joined_here:
            self._ray.shutdown()
        else:
            for reference in self._running:
                self._ray.cancel(reference, force=True)

    def _join(self, address: str) -> None:
        local = {"num_cpus": self._workers, "include_dashboard": False} if address == "local" else {}
        on_sigterm = signal.getsignal(signal.SIGTERM)
        try:
            self._ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (ConnectionError, ValueError, RuntimeError, self._ray.exceptions.RayError) as error:
            raise VidalignError(f"cannot join the Ray cluster at {address}: {error}") from error
        finally:
            if on_sigterm is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own handler there.


def _run(task: Task[Work, Value], shared: Path, version: str, unit: Unit[Work]) -> tuple[Outcome[Value]]:
    """The outcome, in a tuple so that Ray does not take an error among them for its own."""
    if version != __version__ or not shared.is_dir():
        return (VidalignError(f"every Ray node must have vidalign {version}, and see {shared}"),)
    os.environ.update(ONE_THREAD)
    import cv2

    cv2.setNumThreads(1)
    heard, done = time.monotonic(), threading.Event()

    def alive() -> None:
        nonlocal heard
        heard = time.monotonic()

    def watch() -> None:
        """Ray reports a worker that dies, but would wait for ever on one that hangs."""
        while not done.wait(5):
            if time.monotonic() - heard > HANG_SECONDS:
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        return (attempt(task, unit, Context(lambda frames, share: alive(), alive)),)
    finally:
        done.set()
