"""One job's share of a result's `.work` folder: its scratch files, its kept segments and its turn at the lock."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vidalign.errors import VidalignError
from vidalign.sources.source import names_in
from vidalign.store import in_use, journal
from vidalign.store.layout import WORK, new_stem
from vidalign.store.locks import HEARTBEAT, Heartbeat, ResultLock, any_still_beats
from vidalign.store.schema import TABLES
from vidalign.store.upgrade import finish_upgrade


class Workspace:
    """A job's folder lasts while it holds that folder's lock, which the system frees when the job dies."""

    def __init__(self, out: Path, say: Callable[[str], None] = lambda _: None, timeout: float | None = None) -> None:
        self._out, self._work = out, out / WORK
        self._kept_segments = self._work / "segments"  # those that stopped jobs finished
        self._kept_segments.mkdir(parents=True, exist_ok=True)
        self._lock = ResultLock(self._work, say)
        self._patience = in_use.PATIENCE
        self.folder = self._work / f"job-{os.urandom(8).hex()}"
        self._alive = FileLock(self.folder.with_suffix(".lock"))
        with self._lock.held(timeout):
            self._alive.acquire()
            (self.folder / "segments").mkdir(parents=True)
            # Before looking at the others, so that of two jobs that start at once, at least one sees the other.
            self._heartbeat = Heartbeat(self.folder, self._lock)
            try:
                self._take_over_from_dead_jobs()
            except BaseException:
                self._heartbeat.stop()
                self._clear(self.folder)
                self._alive.release(force=True)
                raise

    def close(self) -> None:
        self._heartbeat.stop()
        # If another job is publishing, or the disk fails, the next job clears up instead.
        try:
            with suppress(Timeout, OSError):
                os.utime(self.folder / HEARTBEAT, (0, 0))  # No later job need watch it.
                with self.locked(timeout=0.5):
                    self._clear(self.folder)
        finally:
            self._alive.release(force=True)

    @contextmanager
    def locked(self, timeout: float | None = None) -> Iterator[None]:
        """Hold the result's lock, having first finished whatever its last holder began. `timeout` bounds every wait."""
        with self._lock.held(timeout):
            self._patience = in_use.PATIENCE if timeout is None else timeout
            self._finish_interrupted()
            yield

    def commit(self, steps: list[journal.Step]) -> None:
        journal.commit(self._out, steps, self.folder, self._patience)

    def scratch_file(self) -> Path:
        return self.folder / new_stem()

    def scratch_part(self) -> dict[str, Path]:
        return {table: self.scratch_file() for table in TABLES}

    def segments(self, name: str) -> Path:
        """This job's folder for a long video's segments, taking over any that a stopped job finished."""
        folder = self.folder / "segments" / name
        with suppress(OSError):
            (self._kept_segments / name).rename(folder)
        folder.mkdir(exist_ok=True)
        return folder

    def kept_segments(self) -> set[str]:
        return set(names_in(self._kept_segments))

    def has_segments(self, name: str) -> bool:
        return (self.folder / "segments" / name).exists() or (self._kept_segments / name).exists()

    def drop_segments(self, name: str) -> None:
        for folder in self.folder / "segments" / name, self._kept_segments / name:
            shutil.rmtree(folder, ignore_errors=True)

    def _finish_interrupted(self) -> None:
        finish_upgrade(self._out, self._patience)
        journal.replay(self._out, self._patience)

    def _other_jobs(self) -> list[Path]:
        jobs = {path.with_suffix("") for path in self._work.glob("job-*")}
        return sorted(jobs - {self.folder})

    def _take_over_from_dead_jobs(self) -> None:
        unlocked = [job for job in self._other_jobs() if _is_unlocked(job)]
        if any_still_beats(unlocked, self.folder):
            raise VidalignError(
                f"{self._out}: another job is writing there, and this file system's locks do not reach it. Run the "
                "jobs one at a time or through --ray, or put the result where locks work across nodes"
            )
        self._finish_interrupted()  # Their folders hold the files that it moves.
        for job in unlocked:
            self._clear(job)

    def _clear(self, job: Path) -> None:
        for folder in job.glob("segments/*"):
            with suppress(OSError):  # Another job's segments of this video are there already.
                folder.rename(self._kept_segments / folder.name)
        shutil.rmtree(job, ignore_errors=True)
        if job == self.folder:
            self._alive.release(force=True)
        job.with_suffix(".lock").unlink(missing_ok=True)


def _is_unlocked(job: Path) -> bool:
    try:
        with FileLock(job.with_suffix(".lock"), timeout=0):
            return True
    except Timeout:
        return False
