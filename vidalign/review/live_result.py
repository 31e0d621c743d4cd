"""A result that is opened again whenever it has changed, by the page or by another job."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path

import pyarrow as pa

from vidalign.errors import InputError, UsageError
from vidalign.jobs.result_videos import ResultVideos
from vidalign.sources.source import Location, changeable, source_at
from vidalign.store.catalog import Catalog
from vidalign.store.layout import WORK
from vidalign.store.locks import HEARTBEAT, WATCH_SECONDS
from vidalign.store.part import only_videos
from vidalign.store.people import Person, by_video
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo
from vidalign.store.schema import TABLES, concatenated, widened

READ_ONLY = "This result is read-only. You can watch it; to correct it, review a copy in a folder that you can write."
BUSY = "Another job is changing this result. The page follows it, and your changes wait their turn."


class _Unwatched:
    def alive(self) -> None:
        pass

    def beat(self, frames: int, share: float, /) -> None:
        pass


def edition_of(catalog: Catalog, video: str) -> str:
    """Changes when the video's rows do. Format 1 has no digests."""
    if video not in catalog.videos:
        raise UsageError(f"this result has no video {video!r}")
    return catalog.videos[video].rows_digest or catalog.videos[video].stem


class Snapshot(ResultVideos):
    """The result as it was at one moment."""

    def edition(self, video: str) -> str:
        return edition_of(self.result.catalog, video)

    def open(self, video: str) -> ResultVideo:
        self.edition(video)
        if (rows := self.rows(video)) is None:
            raise InputError("no_frames", f"{video} could not be tracked, so there is nothing to show")
        return ResultVideo(rows.part, video, self.path(video), _Unwatched())

    @cached_property
    def people(self) -> dict[str, dict[int, Person]]:
        """By video and track."""
        return {} if self.result.people_table is None else by_video(self.result.people_table.rows)

    @cached_property
    def tracks(self) -> pa.Table:
        """Of all videos, as far as they can be read. Damage is reported when its video is opened."""
        catalog, schema = self.result.catalog, self.result.manifest.upgraded().schemas["tracks"]
        groups = [
            widened(only_videos(rows, set(videos)), schema)
            for stem, videos in catalog.by_part().items()
            for rows in catalog.part(stem).row_groups("tracks", on_damage=lambda _: None)
        ]
        return concatenated(groups, schema)


class LiveResult:
    def __init__(self, out: Location, root: Location | None, model: Location | None) -> None:
        self.out, self.root, self.model = out, root, model
        self._folder = changeable(source_at(out))
        self._lock = threading.Lock()
        self._opened = lru_cache(maxsize=1)(lambda version: Snapshot(Result(out), root))
        self._own_changes = 0
        self._held_version: str | None = None
        self.now()

    def now(self) -> Snapshot:
        with self._lock:
            return self._opened(self.version())

    def version(self) -> str:
        """Every commit renames a file in one of the result's folders, which gives that folder a new time."""
        if held := self._held_version:
            return held
        times = []
        for folder in self._folder.glob("[!.]*") if self._folder else ():
            with suppress(OSError):
                times.append(folder.stat().st_mtime_ns)
        return f"{self._own_changes}-{sum(times)}"

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Within the block the page is answered as before it, and never from half a commit."""
        self._held_version = self.version()
        try:
            self.now()
            yield
        finally:
            self._own_changes += 1  # A file system's times may be too coarse to show it.
            self._held_version = None

    @property
    def is_read_only(self) -> bool:
        if self._folder is None:
            return True
        return not all(os.access(self._folder / name, os.W_OK) for name in (".", *TABLES))

    def notice(self) -> str | None:
        if self._folder and any(map(_is_of_another_job, self._folder.glob(f"{WORK}/job-*/{HEARTBEAT}"))):
            return BUSY
        return READ_ONLY if self.is_read_only else None


def _is_of_another_job(heartbeat: Path) -> bool:
    with suppress(OSError):
        is_recent = time.time() - heartbeat.stat().st_mtime < WATCH_SECONDS
        return is_recent and heartbeat.read_text().split()[1:2] not in ([], [str(os.getpid())])
    return False
