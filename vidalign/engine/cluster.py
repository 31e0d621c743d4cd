"""Runs units as Ray tasks, with Ray's own scheduling. The nodes need share no disk with the driver."""

import logging
import os
import signal
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Generic

from vidalign import __version__
from vidalign.engine.relay import STOPPED, Relay, RelayedDisk, ServedDisk, unanswered
from vidalign.engine.units import (
    ATTEMPTS,
    HANG_SECONDS,
    ONE_THREAD,
    Access,
    Context,
    Outcome,
    Task,
    Unit,
    Value,
    Work,
    attempt,
)
from vidalign.errors import InputError, UsageError, VidalignError

LEAST_QUEUED = 64  # units that wait for a core, which is all the demand that an autoscaler sees; or one for each core
WATCH_SECONDS = 1.0  # between a task's looks at its own progress, and at whether its job still runs
STOP_SECONDS = 5.0  # for which a job that ends waits for its tasks
MOST_QUESTIONS = 100_000  # that the relay holds; at Ray's usual limit, they could keep the driver from answering any


class RayCluster(Generic[Work, Value]):
    def __init__(self, task: Task[Work, Value], address: str, workers: int | None) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
            from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
        except ImportError as error:
            raise UsageError("--ray needs the `ray` extra: pip install '.[ray]' in vidalign's folder") from error
        self._ray, self._workers = ray, workers
        self._joined_here = not ray.is_initialized()
        if self._joined_here:
            self._join(address)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        lasting = {"max_restarts": -1, "max_task_retries": -1, "max_concurrency": MOST_QUESTIONS}
        self._relay = ray.remote(num_cpus=0, scheduling_strategy=here, **lasting)(Relay).remote()
        self._disk, self._questions = ServedDisk(getattr(task, "access", Access())), self._relay.take.remote()
        self._answers: list[Any] = []
        self._arguments = ray.put(task), self._relay, __version__
        # Retries are counted here: allowed any, Ray retries a task that it kills for want of memory without end.
        self._remote = ray.remote(num_cpus=1, max_retries=0)(_run)
        self._running: dict[Any, tuple[Unit[Work], int]] = {}  # by Ray's reference, a unit and its attempt
        self._room, self._counted = 0, -float("inf")

    def has_room(self) -> bool:
        if time.monotonic() - self._counted > 5:  # Nodes come and go.
            cores = int(self._ray.cluster_resources().get("CPU", 0))
            self._room = self._workers or cores + max(cores, LEAST_QUEUED)
            self._counted = time.monotonic()
        return len(self._running) < self._room

    def submit(self, unit: Unit[Work], alone: bool, attempts: int = 1) -> None:
        self._disk.allow(unit)
        self._running[self._remote.remote(*self._arguments, unit)] = unit, attempts

    def wait(self, seconds: float) -> list[tuple[Unit[Work], Outcome[Value]]]:
        errors = self._ray.exceptions
        deaths = errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError, errors.ObjectLostError
        ready, _ = self._ray.wait([*self._running, self._questions], timeout=seconds)
        ended: list[tuple[Unit[Work], Outcome[Value]]] = []
        for reference in ready:
            if reference == self._questions:
                self._answer_questions()
                continue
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
                raise _cannot_run(error) from error
        return ended

    def close(self) -> None:
        """Our tasks learn from the relay that the job has stopped.

        Ray can abort this process if a task is cancelled just as it ends, or if a call is in flight as we leave the
        cluster. So none is cancelled, and all get time to end first.
        """
        self._disk.close()
        calls = [self._relay.stop.remote(), self._questions, *self._answers, *self._running]
        self._ray.wait(calls, num_returns=len(calls), timeout=STOP_SECONDS, fetch_local=False)
        if self._joined_here:
            self._ray.shutdown()
        else:
            self._ray.kill(self._relay)

    def _answer_questions(self) -> None:
        try:
            questions = self._ray.get(self._questions)
        except self._ray.exceptions.RayError as error:
            raise _cannot_run(error) from error
        self._questions = self._relay.take.remote()
        self._answers = [self._relay.answer.remote(ticket, self._disk.answer(asked)) for ticket, asked in questions]

    def _join(self, address: str) -> None:
        local = {"num_cpus": self._workers, "include_dashboard": False} if address == "local" else {}
        # Under `uv run`, Ray would upload the current folder. It reads this setting only once, as it is imported.
        constants = self._ray._private.ray_constants
        constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = os.environ.get("RAY_ENABLE_UV_RUN_RUNTIME_ENV") == "1"
        on_sigterm = signal.getsignal(signal.SIGTERM)
        try:
            self._ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (ConnectionError, ImportError, ValueError, RuntimeError, self._ray.exceptions.RayError) as error:
            raise VidalignError(f"cannot join the Ray cluster at {address}: {error}") from error
        finally:
            if on_sigterm is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own handler there.


def _cannot_run(error: Exception) -> VidalignError:
    return VidalignError(f"Ray could not run the task; is vidalign {__version__} on every node? {error}")


def _run(task: Task[Work, Value], relay: Any, version: str, unit: Unit[Work]) -> tuple[Outcome[Value]]:
    """The outcome, in a tuple so that Ray does not take an error among them for its own."""
    if version != __version__:
        return (VidalignError(f"every Ray node must have vidalign {version}"),)
    os.environ.update(ONE_THREAD)
    import cv2
    import ray

    cv2.setNumThreads(1)
    node = ray.get_runtime_context()
    disk = RelayedDisk(relay, Path(node.get_temp_dir(), node.get_session_name(), "vidalign"))

    def relayed(unit: Unit[Work], context: Context) -> Value:
        value = task(unit._replace(path=disk.readable(unit.path)), context)
        disk.deliver()
        return value

    with closing(disk), closing(_Watch(relay)) as watch:
        outcome = attempt(relayed, unit, Context(lambda frames, share: watch.alive(), watch.alive, disk=disk))
    if isinstance(outcome, VidalignError) and not isinstance(outcome, InputError):
        outcome = type(outcome)(f"on the Ray node {ray.util.get_node_ip_address()}: {outcome}")
    return (outcome,)


class _Watch:
    """Ray reports a worker that dies, but would wait for ever on one that hangs, or whose job has stopped."""

    def __init__(self, relay: Any) -> None:
        self._relay, self._heard = relay, time.monotonic()
        self._ping = relay.has_stopped.remote().future()
        self._done = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def alive(self) -> None:
        self._heard = time.monotonic()
        if self._has_stopped():
            raise VidalignError(STOPPED)

    def close(self) -> None:
        self._done.set()

    def _has_stopped(self) -> bool:
        ping = self._ping
        return ping.done() and (ping.exception() is not None or ping.result())

    def _watch(self) -> None:
        while not self._done.wait(WATCH_SECONDS):
            if unanswered:
                self._heard = time.monotonic()
            if time.monotonic() - self._heard > HANG_SECONDS:
                os._exit(1)
            if self._ping.done() and not self._has_stopped():
                self._ping = self._relay.has_stopped.remote().future()
