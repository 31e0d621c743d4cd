"""Runs units on worker processes. One that dies or hangs is replaced, and costs only its own unit."""

import multiprocessing
import os
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Generic

from vidalign.engine import units
from vidalign.engine.units import ATTEMPTS, ONE_THREAD, Listener, Outcome, Task, Unit, Value, Work, cores
from vidalign.engine.worker import serve
from vidalign.errors import InputError, VidalignError

ALLOCATOR = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # Arrow's own keeps what a long video's row groups have freed.
    # glibc would give each large picture's memory back to the system, and fault it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
MOST_WAITED = 60  # pipes in one call; on Windows, Python 3.11 cannot wait for more than 63 handles
TURN_SECONDS = 0.005  # between looks at all of them, where there are more


class _Worker:
    def __init__(self, task: bytes) -> None:
        # Spawned: a fork would inherit other libraries' threads and locks.
        spawn = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawn.Pipe()
        self.process = spawn.Process(target=serve, args=(theirs,), daemon=True)
        with _environment(ONE_THREAD | ALLOCATOR):
            self.process.start()
        theirs.close()
        self.unit: Unit | None = None
        self.attempts = 0  # at its present unit
        self.heard = 0.0  # when it last sent anything
        self.ready = self._spare_core = False
        with suppress(ConnectionError):
            self.pipe.send_bytes(task)

    def give(self, unit: Unit, spare_core: bool, attempts: int) -> None:
        self.unit, self.attempts, self.heard, self._spare_core = unit, attempts, time.monotonic(), spare_core
        if self.ready:
            self.send_unit()

    def send_unit(self) -> None:
        """Only once the worker listens: a unit with its input's bytes would hold the parent up while it starts."""
        with suppress(ConnectionError):  # It has died, which the next wait finds.
            self.pipe.send((self.unit, self._spare_core))

    def stop(self) -> None:
        self.process.kill()
        self.process.join(1.0)
        self.pipe.close()


class LocalWorkers(Generic[Work, Value]):
    def __init__(self, task: Task[Work, Value], workers: int | None, listener: Listener) -> None:
        self._task, self._listener = pickle.dumps(task), listener
        self._most = workers or cores()
        self._workers: list[_Worker] = []

    def has_room(self) -> bool:
        return len(self._busy()) < self._most

    def submit(self, unit: Unit[Work], alone: bool, attempts: int = 1) -> None:
        running = len(self._busy()) + 1 if alone else self._most
        worker = next((worker for worker in self._workers if worker.unit is None), None)
        if worker is None:
            self._workers.append(worker := _Worker(self._task))
        worker.give(unit, 2 * running <= cores(), attempts)

    def wait(self, seconds: float) -> list[tuple[Unit[Work], Outcome[Value]]]:
        busy = self._busy()
        ready = readable([worker.pipe for worker in busy], seconds)
        ended = []
        for worker in busy:
            if worker.pipe in ready:
                ended += self._hear(worker)
            elif time.monotonic() - worker.heard > units.HANG_SECONDS:
                ended += self._replace(worker, hung=True)
        return ended

    def close(self) -> None:
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.stop()

    def _busy(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker.unit is not None]

    def _hear(self, worker: _Worker) -> list[tuple[Unit[Work], Outcome[Value]]]:
        assert worker.unit is not None
        try:
            kind, payload = worker.pipe.recv()
        except (EOFError, OSError):
            return self._replace(worker, hung=False)
        worker.heard = time.monotonic()
        if kind == "ready":
            worker.ready = True
            worker.send_unit()
        elif kind == "beat":
            self._listener.advanced(worker.unit, *payload)
        elif kind == "compiling":
            self._listener.compiling()
        elif kind == "done":
            unit, worker.unit = worker.unit, None
            return [(unit, payload)]
        return []

    def _replace(self, worker: _Worker, hung: bool) -> list[tuple[Unit[Work], Outcome[Value]]]:
        assert worker.unit is not None
        worker.process.join(0 if hung else 1.0)
        status = worker.process.exitcode
        worker.stop()
        self._workers.remove(worker)
        if not worker.ready and status == 1:
            raise VidalignError(
                'a worker could not start; a script must call vidalign under `if __name__ == "__main__":`'
            )
        if worker.attempts < ATTEMPTS:
            self.submit(worker.unit, False, worker.attempts + 1)
            return []
        if hung:
            error = InputError("hung", f"no progress for {units.HANG_SECONDS:g} seconds, {ATTEMPTS} times")
        else:
            error = InputError("crashed", f"its worker died {ATTEMPTS} times, last with status {status}")
        return [(worker.unit, error)]


def readable(pipes: list[Connection], seconds: float) -> list:
    """Those that have something to read, as soon as any has, or none after that long."""
    groups = [pipes[first : first + MOST_WAITED] for first in range(0, len(pipes), MOST_WAITED)]
    if len(groups) <= 1:
        return wait(pipes, seconds)
    deadline = time.monotonic() + seconds
    while not (ready := [pipe for group in groups for pipe in wait(group, 0)]) and time.monotonic() < deadline:
        wait(groups[0], TURN_SECONDS)
    return ready


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update({name: before[name] for name in variables if name in before})
