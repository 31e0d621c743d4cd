"""Drives every job: takes its shard of the inputs, skips what is done, keeps an executor fed, and tallies."""

import hashlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Generic, TypeVar

from vidalign.engine.cluster import RayCluster
from vidalign.engine.local import LocalWorkers
from vidalign.engine.progress import Problem, Progress, Tally
from vidalign.engine.units import Executor, Placement, Task, Unit, Value, Work
from vidalign.errors import InputError, VidalignError
from vidalign.sources.ahead import begun_ahead
from vidalign.sources.prefetch import with_contents

Summary = TypeVar("Summary", bound=Tally)


class Job(ABC, Generic[Work, Value]):
    """What is particular to one job. All of it runs in the parent process, but for the task."""

    task: Task[Work, Value]
    names: Iterable[str]  # of all its inputs, in order
    reads_whole_inputs = False  # so that fetching small ones early is never in vain

    def weight(self, name: str) -> int:
        """That input's share of the work."""
        return 1

    def look_ahead(self, name: str) -> None:
        """That input will soon be planned."""

    @abstractmethod
    def plan(self, name: str) -> Unit[Work] | Tally:
        """The work on that input; or, if it needs none, its tally."""

    @abstractmethod
    def finish(self, unit: Unit[Work], value: Value) -> Tally | list[Unit[Work]]:
        """The input's tally; or, if it is not over, any further work on it, which goes first."""

    def fail(self, unit: Unit[Work], error: InputError) -> Tally | list[Unit[Work]]:
        return failed(unit.name, str(error))

    def save_if_due(self) -> None:
        """Called several times a second."""

    def save(self) -> None:
        """The job is being stopped, and should keep what is finished if it can do so at once."""

    def conclude(self) -> Tally:
        """Every input is over."""
        return Tally()


def failed(name: str, reason: str) -> Tally:
    return Tally(problems=[Problem(name, "failed", reason)])


def in_shard(name: str, placement: Placement) -> bool:
    """By the name alone, so that new inputs move no others."""
    if placement.shard is None:
        return True
    index, shards = placement.shard
    return int(hashlib.sha256(name.encode()).hexdigest()[:24], 16) % shards == index


def drive(job: Job[Work, Value], placement: Placement, summary: Summary) -> Summary:
    """Run the job, adding its tallies to `summary`."""
    weights = {name: job.weight(name) for name in job.names if in_shard(name, placement)}
    summary.inputs += len(weights)
    progress = Progress(summary, sum(weights.values()), placement.progress)

    def planned() -> Iterator[Unit[Work]]:
        for name, _ in begun_ahead(weights, job.look_ahead):
            plan = job.plan(name)
            if isinstance(plan, Tally):
                progress.passed_over(weights[name])
                progress.add(plan)
            else:
                yield plan._replace(weight=weights[name])

    def on_end(unit: Unit[Work], outcome: Value | InputError) -> list[Unit[Work]]:
        after = job.fail(unit, outcome) if isinstance(outcome, InputError) else job.finish(unit, outcome)
        if not isinstance(after, Tally):
            return after
        progress.add(after)
        return []

    units = with_contents(planned()) if job.reads_whole_inputs and placement.ray is None else planned()
    with closing(progress):
        try:
            run_units(job.task, units, on_end, placement, progress, job.save_if_due)
        except BaseException:
            job.save()
            raise
        progress.add(job.conclude(), inputs=0)
    return summary


def run_units(
    task: Task[Work, Value],
    units: Iterable[Unit[Work]],
    on_end: Callable[[Unit[Work], Value | InputError], list[Unit[Work]] | None],
    placement: Placement,
    progress: Progress,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Run the task on every unit, taking units only as there is room for them.

    `on_end` may give further units, which go first.
    """
    new_units = iter(units)
    waiting: deque[Unit[Work]] = deque()

    def more() -> bool:
        if not waiting and (unit := next(new_units, None)) is not None:
            waiting.append(unit)
        return bool(waiting)

    if not more():
        return
    executor: Executor[Work, Value]
    if placement.ray is None:
        executor = LocalWorkers(task, placement.workers, progress)
    else:
        executor = RayCluster(task, placement.ray, placement.workers)
    running = 0
    with closing(executor):
        while more() or running:
            while executor.has_room() and more():
                unit = waiting.popleft()
                executor.submit(unit, alone=not more())
                running += 1
            on_tick()
            for unit, outcome in executor.wait(0.25):
                running -= 1
                if isinstance(outcome, VidalignError | OSError) and not isinstance(outcome, InputError):
                    raise outcome
                further = on_end(unit, outcome) or []
                waiting.extendleft(reversed(further))
                progress.ended(unit, counts=not any(other.weight for other in further))
