"""What the engine runs: a task, on units, somewhere."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from vidalign.errors import InputError, UsageError, VidalignError

ATTEMPTS = 3  # of a unit whose worker dies
HANG_SECONDS = 180.0  # without a frame of progress, after which a worker counts as hung
# Every numerical library would otherwise start a thread for each core, in each worker.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)


@dataclass(frozen=True)
class Placement:
    """Where a job runs. It never changes what the job writes."""

    workers: int | None = None  # processes; by default one for each core
    shard: tuple[int, int] | None = None  # do only part I of N, counted from 0
    ray: str | None = None  # a Ray cluster's address, or "local"
    progress: bool = False  # show progress, and each input's error, on stderr

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"--workers must be at least 1, not {self.workers}")
        if self.shard is not None and not 0 <= self.shard[0] < self.shard[1]:
            raise UsageError(f"--shard I/N counts I from 0 to N - 1, so {self.shard[0]}/{self.shard[1]} is no shard")


class Unit(NamedTuple):
    video: str
    path: Path
    weight: int  # its share of the job's progress, in bytes of video
    part: Any = None  # what to do with the video, such as a range of frames; the task gives it its meaning


class Context(NamedTuple):
    """What a worker offers its task."""

    beat: Callable[[int, float], None]  # frames done, and the share of the unit; it also shows that the task is alive
    spare_core: bool = False


Task = Callable[[Unit, Context], Any]  # picklable, as is what it returns


class Listener(Protocol):
    def advanced(self, unit: Unit, frames: int, share: float) -> None: ...

    def compiling(self) -> None: ...


class Executor(Protocol):
    def has_room(self) -> bool: ...

    def submit(self, unit: Unit, alone: bool) -> None:
        """`alone` says that no other unit is waiting."""

    def wait(self, seconds: float) -> list[tuple[Unit, Any]]:
        """The units that have ended, each with the task's value or with an error."""

    def close(self) -> None: ...


def attempt(task: Task, unit: Unit, context: Context) -> Any:
    """The task's value; or an InputError, which costs one video; or another error, which ends the job."""
    try:
        return task(unit, context)
    except VidalignError as error:
        return error
    except OSError as error:  # Reading a video raises InputError, so this is the output failing.
        return OSError(error.errno, error.strerror, error.filename)
    except Exception as error:
        return InputError("internal", f"{type(error).__name__}: {error}")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
