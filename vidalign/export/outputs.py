"""Puts one video's exported files in place. Only files that this export wrote, unchanged since, are ever replaced."""

import errno
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from filelock import FileLock, Timeout

from vidalign.errors import InputError
from vidalign.sources.names import relative_path
from vidalign.store.export_records import ExportRecord, WrittenFile, record_path

LOCK_SECONDS = 600.0  # to wait for another job that exports the same video to the same folder


def export_names(videos: list[str], keeps_ending: Callable[[str], bool] = lambda video: False) -> dict[str, str]:
    """Each video's name without its ending, unless two would then share one, on any file system."""
    names = {video: video if keeps_ending(video) else os.path.splitext(video)[0] for video in videos}
    while True:
        uses = Counter(name.casefold() for name in names.values())
        clashing = [video for video, name in names.items() if uses[name.casefold()] > 1 and name != video]
        if not clashing:
            return names
        names |= {video: video for video in clashing}


class Provenance(NamedTuple):
    signature: str  # a digest of all that the files depend on
    owners: tuple[str, ...]  # an earlier export with any of these came from the same result


def is_done(folder: Path, kind: str, video: str, signature: str) -> bool:
    record = ExportRecord.read(record_path(folder, kind, video))
    if record.signature != signature:
        return False
    return all(file.is_at(folder / relative_path(file.name), trust_time=True) for file in record.files)


class Outputs:
    """Takes one video's files into a scratch folder, under numbers."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.names: list[str] = []  # of the new files
        self.deleted = 0  # earlier files that are no longer made

    def file(self, name: str) -> Path:
        """Where to write the file that will get this name."""
        self.names.append(name)
        return self._staged(len(self.names) - 1)

    def scratch(self) -> BinaryIO:
        """A file for the export's own use."""
        return cast(BinaryIO, tempfile.TemporaryFile(dir=self._scratch))

    def _staged(self, number: int) -> Path:
        return _staged_file(self._scratch, number, self.names[number])


class OwnedOutputs(Outputs):
    """Also puts them in place."""

    def __init__(self, folder: Path, kind: str, video: str, alive: Callable[[], None]) -> None:
        self._folder, self._alive = folder, alive
        self._record_path = record_path(folder, kind, video)
        super().__init__(self._record_path.with_suffix(""))
        self._earlier: dict[str, list[WrittenFile]] = {}  # by name, what the record says was written there
        self._is_from_other_result = False

    @contextmanager
    def writing(self, provenance: Provenance) -> Iterator[None]:
        """The new files appear when the block ends, and this video's earlier ones go."""
        with self._locked():
            record = ExportRecord.read(self._record_path)
            self._is_from_other_result = bool(record.owners) and not set(record.owners) & set(provenance.owners)
            for file in record.files:
                self._earlier.setdefault(file.name, []).append(file)
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir()
            try:
                yield
                self._publish(provenance)
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)

    def file(self, name: str) -> Path:
        target = self._target(name)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                target.lstat()  # Raises if the name is too long.
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError("in_the_way", f"{error.filename} is a file where a folder is needed") from error
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            raise InputError("in_the_way", "its exported name would be too long for the file system") from error
        # Better now than after the work. But without a record, what is there may be just what is about to be written.
        if self._earlier and os.path.lexists(target) and not self._is_ours(name, trust_time=True):
            raise self._in_the_way(name)
        return super().file(name)

    def adopt(self, scratch: Path, names: list[str]) -> None:
        """Take the files that other `Outputs` have written, on the same file system."""
        for number, name in enumerate(names):
            _staged_file(scratch, number, name).replace(self.file(name))

    def _publish(self, provenance: Provenance) -> None:
        new_files = []
        for number, name in enumerate(self.names):
            self._alive()
            new_files.append(WrittenFile.of(name, self._staged(number)))
            target = self._target(name)
            is_replaceable = self._is_ours(name, trust_time=False) or (
                not self._is_from_other_result and new_files[-1].is_at(target, trust_time=False)
            )
            if os.path.lexists(target) and not is_replaceable:
                raise self._in_the_way(name)
        earlier_files = [] if self._is_from_other_result else [f for files in self._earlier.values() for f in files]
        ExportRecord(None, provenance.owners, (*earlier_files, *new_files)).write(self._record_path)
        for number, name in enumerate(self.names):
            self._alive()
            self._staged(number).replace(self._folder / relative_path(name))
        for name in set(self._earlier) - set(self.names):
            self._alive()
            if self._is_ours(name, trust_time=False):
                self._target(name).unlink()
                self.deleted += 1
        ExportRecord(provenance.signature, provenance.owners, tuple(new_files)).write(self._record_path)

    def _is_ours(self, name: str, trust_time: bool) -> bool:
        return not self._is_from_other_result and self._is_as_recorded(name, trust_time)

    def _is_as_recorded(self, name: str, trust_time: bool) -> bool:
        target = self._folder / relative_path(name)
        return any(file.is_at(target, trust_time) for file in self._earlier.get(name, ()))

    def _in_the_way(self, name: str) -> InputError:
        if name not in self._earlier:
            cause = "exists, and this export did not write it"
        elif self._is_as_recorded(name, trust_time=False):
            cause = "was exported from another result"
        else:
            cause = "has been changed or replaced since this export wrote it"
        return InputError("in_the_way", f"{self._target(name)} {cause}; move it away, or choose another -o")

    def _target(self, name: str) -> Path:
        target = self._folder / relative_path(name)
        if not target.parent.resolve().is_relative_to(self._folder.resolve()):
            raise InputError("in_the_way", f"{target.parent} is a link that leads out of the output folder")
        return target

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._record_path.parent.mkdir(parents=True, exist_ok=True)
        path, deadline = self._record_path.with_suffix(".lock"), time.monotonic() + LOCK_SECONDS
        lock = FileLock(path, timeout=1)
        while not lock.is_locked:
            self._alive()
            if time.monotonic() > deadline:
                raise InputError("in_the_way", f"another job is exporting it; if that job has died, delete {path}")
            with suppress(Timeout):
                lock.acquire()
        try:
            yield
        finally:
            with suppress(OSError):  # While it is held, so that a job that waits for it starts on a new file.
                path.unlink()
            lock.release()


def _staged_file(scratch: Path, number: int, name: str) -> Path:
    return scratch / f"{number}{os.path.splitext(name)[1]}"
