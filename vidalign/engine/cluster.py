"""Runs units as Ray tasks, with Ray's own scheduling and retries. Every node must see the same paths."""

import logging
import os
import threading
import time
from pathlib import Path
from typing import Any

from vidalign import __version__
from vidalign.engine.units import ATTEMPTS, HANG_SECONDS, ONE_THREAD, Context, Task, Unit, attempt
from vidalign.errors import InputError, UsageError, VidalignError

QUEUED = 2  # units in flight for each core of the cluster


class RayCluster:
    def __init__(self, task: Task, address: str, workers: int | None, shared: Path) -> None:
        """`shared` is a folder of the output, which every node must be able to see."""
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError as error:
            raise UsageError("--ray needs the `ray` extra: pip install '.[ray]' in vidalign's folder") from error
        self._ray, self._ours, self._workers = ray, not ray.is_initialized(), workers
        if self._ours:
            local = {"num_cpus": workers, "include_dashboard": False} if address == "local" else {}
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
            except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise VidalignError(f"cannot join the Ray cluster at {address}: {error}") from error
        self._arguments = ray.put(task), shared, __version__
        self._remote = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_run)
        self._running: dict[Any, Unit] = {}
        self._room, self._counted = 0, -float("inf")

    def has_room(self) -> bool:
        if time.monotonic() - self._counted > 5:  # Nodes come and go.
            self._room = self._workers or QUEUED * max(1, int(self._ray.cluster_resources().get("CPU", 1)))
            self._counted = time.monotonic()
        return len(self._running) < self._room

    def submit(self, unit: Unit, alone: bool) -> None:
        self._running[self._remote.remote(*self._arguments, unit)] = unit

    def wait(self, seconds: float) -> list[tuple[Unit, Any]]:
        ready, _ = self._ray.wait(list(self._running), timeout=seconds)
        return [(self._running.pop(reference), self._value(reference)) for reference in ready]

    def close(self) -> None:
        for reference in self._running:
            self._ray.cancel(reference, force=True)
        if self._ours:
            self._ray.shutdown()

    def _value(self, reference: Any) -> Any:
        errors = self._ray.exceptions
        try:
            return self._ray.get(reference)[0]
        except (
            errors.WorkerCrashedError,
            errors.NodeDiedError,
            errors.OutOfMemoryError,
            errors.ObjectLostError,
        ) as error:
            return InputError("crashed", f"its Ray worker died or hung {ATTEMPTS} times ({type(error).__name__})")
        except errors.RayError as error:
            return VidalignError(f"Ray could not run the task; is vidalign installed on every node? {error}")


def _run(task: Task, shared: Path, version: str, unit: Unit) -> tuple[Any]:
    """The outcome, in a tuple so that Ray does not take an error among them for its own."""
    if version != __version__ or not shared.is_dir():
        return (VidalignError(f"every Ray node must have vidalign {version}, and see {shared}"),)
    os.environ.update(ONE_THREAD)
    import cv2

    cv2.setNumThreads(1)
    heard, done = time.monotonic(), threading.Event()

    def beat(frames: int, share: float) -> None:
        nonlocal heard
        heard = time.monotonic()

    def watch() -> None:
        """Ray retries a worker that dies, but would wait for ever on one that hangs."""
        while not done.wait(5):
            if time.monotonic() - heard > HANG_SECONDS:
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    try:
        return (attempt(task, unit, Context(beat)),)
    finally:
        done.set()
