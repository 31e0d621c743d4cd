"""What the engine runs: a task, on units, somewhere."""

import errno
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from vidalign.arguments import check_argument, check_fields
from vidalign.errors import InputError, UsageError, VidalignError
from vidalign.sources.source import Source

ATTEMPTS = 3  # of a unit whose worker dies
HANG_SECONDS = 180.0  # without a frame of progress, after which a worker counts as hung
# Every numerical library would otherwise start a thread for each core, in each worker.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

Work = TypeVar("Work")  # what is to be done with an input
Value = TypeVar("Value")  # what comes of it


@dataclass(frozen=True)
class Placement:
    """Where a job runs. It never changes what the job writes."""

    workers: int | None = None  # processes; by default one for each core
    shard: tuple[int, int] | None = None  # do only part I of N, counted from 0
    ray: str | None = None  # a Ray cluster's address, or "local"
    progress: bool = False  # show progress, and each input's error, on stderr

    def __post_init__(self) -> None:
        check_fields(self)
        if self.workers is not None and self.workers < 1:
            raise UsageError(f"--workers must be at least 1, not {self.workers}")
        if self.ray is not None and "://" in self.ray:
            raise UsageError(
                f"--ray {self.ray}: Ray Client is not supported. Run vidalign on one of the cluster's nodes, or under "
                "`ray job submit`, with --ray auto or --ray HEAD:6379"
            )
        if self.shard is not None:
            if len(self.shard) != 2:
                raise UsageError(f"shard must be a pair, (I, N), not {self.shard!r:.60}")
            for number in self.shard:
                check_argument("each part of shard", number, int)
            index, shards = map(int, self.shard)
            if not 0 <= index < shards:
                raise UsageError(f"--shard I/N counts I from 0 to N - 1, so {index}/{shards} is no shard")
            object.__setattr__(self, "shard", (index, shards))


class Unit(NamedTuple, Generic[Work]):
    name: str  # the input's key
    path: Source
    work: Work
    weight: int = 1  # its share of the job's progress


class Access(NamedTuple):
    """What a cluster's workers may ask of the driver's disk, besides their units' inputs."""

    reads: Iterable[Source] = ()  # files, and folders with the files that lie directly in them
    writes: Iterable[Path] = ()  # the job's scratch folders, which are read and written at any depth


class DriverDisk:
    """The files of the process that runs the job, as a task gets at them. On its own machine, they are just there."""

    def readable(self, path: Source) -> Source:
        return path

    def copy(self, path: Path) -> Path:
        """A file, or a folder's own files, on this machine's disk."""
        return path

    def outbox(self, folder: Path) -> Path:
        """Where to write files that are in `folder` once the unit has ended well."""
        return folder


class Context(NamedTuple):
    """What a worker offers its task."""

    beat: Callable[[int, float], None] = lambda frames, share: None  # frames done, and the share of the unit
    alive: Callable[[], None] = lambda: None  # for when there is no progress to show; any thread may call it
    spare_core: bool = False
    disk: DriverDisk = DriverDisk()


# Picklable, as is its value. One that runs kernels has an attribute `compiles`, which is true.
# One that uses `context.disk` has an attribute `access`.
Task = Callable[[Unit[Work], Context], Value]
# An InputError costs one input, and any other error ends the job.
Outcome: TypeAlias = Value | VidalignError | OSError


class Listener(Protocol):
    def advanced(self, unit: Unit, frames: int, share: float) -> None: ...

    def compiling(self) -> None: ...


class Executor(Protocol[Work, Value]):
    def has_room(self) -> bool: ...

    def submit(self, unit: Unit[Work], alone: bool) -> None:
        """`alone` says that no other unit is waiting."""

    def wait(self, seconds: float) -> list[tuple[Unit[Work], Outcome[Value]]]:
        """The units that have ended."""

    def close(self) -> None: ...


def attempt(task: Task[Work, Value], unit: Unit[Work], context: Context) -> Outcome[Value]:
    try:
        return task(unit, context)
    except VidalignError as error:
        return error
    except OSError as error:
        if _concerns_output(error, unit.path):
            return OSError(error.errno, error.strerror, error.filename)
        return InputError("unreadable", error.strerror or str(error))
    except Exception as error:
        return InputError("internal", f"{type(error).__name__}: {error}")


def _concerns_output(error: OSError, source: Source) -> bool:
    """FFmpeg raises OSError too, for a picture that it cannot convert, and names a function as the file."""
    if error.errno in CANNOT_WRITE:
        return True
    if not isinstance(error.filename, str | Path):
        return False
    return os.path.isabs(error.filename) and not Path(error.filename).is_relative_to(str(source))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
