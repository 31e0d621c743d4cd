"""A result's `.work` folder: the lock, the journal that makes several renames one, and each job's scratch files."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vidalign.errors import VidalignError
from vidalign.files import replacing, sync
from vidalign.store.catalog import OUR_FILE
from vidalign.store.manifest import NAME
from vidalign.store.schema import TABLES

WORK = ".work"
Step = tuple[Path | None, Path]  # rename the first to the second; or, with None, delete the second


class Workspace:
    """A job's folder lasts while it holds that folder's lock, which the system frees when the job dies."""

    def __init__(self, out: Path) -> None:
        self._out, self._work = out, out / WORK
        self._journal, self._shelf = self._work / "journal.json", self._work / "segments"
        self._shelf.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._work / "result.lock")
        self.folder = self._work / f"job-{os.urandom(8).hex()}"
        self._alive = FileLock(self.folder.with_suffix(".lock"))
        with self.locked():
            for other in self._work.glob("job-*.lock"):
                with suppress(Timeout):
                    self._clear(other.with_suffix(""), FileLock(other, timeout=0))
            self._alive.acquire()
            (self.folder / "segments").mkdir(parents=True)

    def close(self) -> None:
        # If another job is publishing, or the disk fails, the next job clears up instead.
        try:
            with suppress(Timeout, OSError), self.locked(timeout=0.5):
                self._clear(self.folder, self._alive)
        finally:
            self._alive.release(force=True)

    @contextmanager
    def locked(self, timeout: float = -1) -> Iterator[None]:
        """Hold the result's lock, having first finished whatever its last holder began."""
        with self._lock.acquire(timeout, poll_interval=0.01):
            self._replay()
            yield

    def commit(self, steps: list[Step]) -> None:
        """Under the lock, do all the steps in order, even if this process dies half-way."""
        for source, _ in steps:
            if source is not None:
                sync(source)
        names = [[path and path.relative_to(self._out).as_posix() for path in step] for step in steps]
        with replacing(self._journal, beside=self.folder) as partial:
            partial.write_text(json.dumps(names))
        self._replay()

    def segments(self, name: str) -> Path:
        """This job's folder for a long video's segments, taking over any that a stopped job finished."""
        folder = self.folder / "segments" / name
        with suppress(OSError):
            (self._shelf / name).rename(folder)
        folder.mkdir(exist_ok=True)
        return folder

    def drop_segments(self, name: str) -> None:
        for folder in self.folder / "segments" / name, self._shelf / name:
            shutil.rmtree(folder, ignore_errors=True)

    def _replay(self) -> None:
        if not self._journal.exists():
            return
        for source, target in json.loads(self._journal.read_bytes()):
            table, _, name = target.partition("/")
            ours = target == NAME or (table in TABLES and OUR_FILE.fullmatch(name))
            if not ours or (source and (not source.startswith(f"{WORK}/job-") or ".." in source)):
                raise VidalignError(f"{self._journal}: names a file that vidalign did not write")
            if source is None:
                (self._out / target).unlink(missing_ok=True)
            elif (self._out / source).exists():
                (self._out / source).replace(self._out / target)
        self._journal.unlink()

    def _clear(self, job: Path, alive: FileLock) -> None:
        with alive:
            for folder in job.glob("segments/*"):
                with suppress(OSError):  # Another job's segments of this video are there already.
                    folder.rename(self._shelf / folder.name)
            shutil.rmtree(job, ignore_errors=True)
        alive.release(force=True)
        job.with_suffix(".lock").unlink(missing_ok=True)
