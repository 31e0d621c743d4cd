"""The loop that keeps an executor fed."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing

from vidalign.engine.cluster import RayCluster
from vidalign.engine.local import LocalWorkers
from vidalign.engine.progress import Progress
from vidalign.engine.units import Executor, Placement, Task, Unit, Value, Work
from vidalign.errors import InputError, VidalignError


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
