"""The lock that jobs take to commit, and the heartbeats that show where locks alone cannot be trusted."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from vidalign.errors import VidalignError

HEARTBEAT = "heartbeat"  # a file in each job's folder
BEAT_SECONDS = 2.0
WATCH_SECONDS = 3 * BEAT_SECONDS  # without a beat, after which a job whose lock is free counts as dead
RECENT_SECONDS = 120.0  # since a job's last beat, within which it is worth watching
TELL_SECONDS = 3.0  # of waiting for the lock, after which the user is told
DEAD_HOLDER_SECONDS = 60.0  # without a beat from whoever holds the lock, after which waiting ends


class Busy(VidalignError):
    """Another job holds the result's lock, and nothing was changed."""


class ResultLock:
    def __init__(self, work: Path, say: Callable[[str], None]) -> None:
        self._lock = FileLock(work / "result.lock", thread_local=False)
        self._holder_beat = work / "result.heartbeat"
        self._say = say

    @contextmanager
    def held(self, timeout: float | None = None) -> Iterator[None]:
        """With a timeout, raises filelock's Timeout. Without, waits as long as the holder shows that it is alive."""
        if timeout is None:
            self._wait()
        else:
            self._lock.acquire(timeout, poll_interval=0.01)
        try:
            yield
        finally:
            self._lock.release()

    def beat(self, text: str) -> None:
        if self._lock.is_locked:
            self._holder_beat.write_text(text)

    def _wait(self) -> None:
        last_beat, heard = None, time.monotonic()
        for attempt in count():
            with suppress(Timeout):
                self._lock.acquire(TELL_SECONDS, poll_interval=0.01)
                return
            if attempt == 0:
                self._say(f"Waiting for another job to release {self._lock.lock_file}")
            if (beat := _read(self._holder_beat)) != last_beat:
                last_beat, heard = beat, time.monotonic()
            elif time.monotonic() - heard >= DEAD_HOLDER_SECONDS:
                raise VidalignError(
                    f"{self._lock.lock_file} is held by a job that has shown no life for {DEAD_HOLDER_SECONDS:g} s. "
                    "If that job is suspended, resume it; if its node has died, delete that file. Then run again"
                )


class Heartbeat:
    """Rewrites a file in the job's folder every few seconds, from a thread, until it is stopped."""

    def __init__(self, job: Path, lock: ResultLock) -> None:
        self._file, self._lock = job / HEARTBEAT, lock
        self._stopped = threading.Event()
        self._file.write_text(self._text(0))
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        for number in count(1):
            if self._stopped.wait(BEAT_SECONDS):
                return
            with suppress(OSError):  # A full disk is the commit's to report.
                self._file.write_text(self._text(number))
                self._lock.beat(self._text(number))

    @staticmethod
    def _text(number: int) -> str:
        return f"{socket.gethostname()} {os.getpid()} {number}"


def any_still_beats(jobs: list[Path], own_job: Path) -> bool:
    """Of jobs whose locks are free, whether one is running all the same: its lock then holds only on its own node."""
    now = (own_job / HEARTBEAT).stat().st_mtime  # by the file system's clock, since the nodes' may differ
    beats = {}
    for file in (job / HEARTBEAT for job in jobs):
        with suppress(FileNotFoundError):
            beat = file.read_text(errors="replace")
            if now - file.stat().st_mtime < RECENT_SECONDS and not _has_exited_here(beat):
                beats[file] = beat
    deadline = time.monotonic() + WATCH_SECONDS
    while beats and time.monotonic() < deadline:
        time.sleep(0.1)
        if any(_read(file) != beat for file, beat in beats.items()):
            return True
    return False


def _has_exited_here(beat: str) -> bool:
    words = beat.split()
    if os.name != "posix" or len(words) != 3 or words[0] != socket.gethostname():
        return False
    try:
        os.kill(int(words[1]), 0)  # Signal 0 only asks whether the process exists.
    except (OSError, ValueError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def _read(file: Path) -> str | None:
    try:
        return file.read_text(errors="replace")
    except FileNotFoundError:
        return None
