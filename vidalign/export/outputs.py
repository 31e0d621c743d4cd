"""Puts one video's exported files in place, and remembers them, so that no other file is ever replaced or deleted."""

import errno
import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vidalign.errors import InputError
from vidalign.files import replacing
from vidalign.store.keys import digest, relative_path

RECORDS = ".vidalign"


def export_names(videos: list[str]) -> dict[str, str]:
    """Each video's name without its ending, unless two would then share one, on any file system."""
    names = {video: os.path.splitext(video)[0] for video in videos}
    while True:
        uses = Counter(name.casefold() for name in names.values())
        clashing = [video for video, name in names.items() if uses[name.casefold()] > 1 and name != video]
        if not clashing:
            return names
        names |= {video: video for video in clashing}


class Outputs:
    def __init__(self, folder: Path, kind: str, video: str) -> None:
        self._folder = folder
        self._record = folder / RECORDS / kind / f"{digest(video)}.json"
        self._scratch = self._record.with_suffix("")
        self._ours: set[str] = set()
        self._new: list[str] = []

    def is_done(self, signature: str) -> bool:
        done, files = self._read()
        return done == signature and all((self._folder / relative_path(name)).exists() for name in files)

    @contextmanager
    def writing(self, signature: str, waiting: Callable[[], None]) -> Iterator[list[str]]:
        """Gives the growing list of new files. They appear when the block ends, and earlier ones of this video go."""
        self._record.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._record.with_suffix(".lock"), timeout=1)
        while not lock.is_locked:
            with suppress(Timeout):
                lock.acquire()
            waiting()
        try:
            self._ours = set(self._read()[1])
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir()
            yield self._new
            self._publish(signature)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            lock.release()

    def file(self, name: str) -> Path:
        """Where to write the file that will get this name."""
        target = self._target(name)
        try:
            foreign = os.path.lexists(target) and name not in self._ours
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                target.lstat()  # Raises if the name is too long.
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError("in_the_way", f"{error.filename} is a file where a folder is needed") from error
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            raise InputError("in_the_way", "its exported name would be too long for the file system") from error
        if foreign:
            raise InputError("in_the_way", f"{target} exists, and this export did not write it; choose another -o")
        self._new.append(name)
        return self._scratch / f"{len(self._new)}{target.suffix}"

    def _target(self, name: str) -> Path:
        target = self._folder / relative_path(name)
        if not target.parent.resolve().is_relative_to(self._folder.resolve()):
            raise InputError("in_the_way", f"{target.parent} is a link that leads out of the output folder")
        return target

    def _publish(self, signature: str) -> None:
        self._write(None, sorted(self._ours | set(self._new)))
        for number, name in enumerate(self._new, 1):
            target = self._folder / relative_path(name)
            (self._scratch / f"{number}{target.suffix}").replace(target)
        for name in self._ours - set(self._new):
            self._target(name).unlink(missing_ok=True)
        self._write(signature, self._new)

    def _read(self) -> tuple[str | None, list[str]]:
        try:
            done, files = json.loads(self._record.read_bytes())
        except FileNotFoundError:
            return None, []
        return done, files

    def _write(self, done: str | None, files: list[str]) -> None:
        with replacing(self._record, beside=self._scratch) as partial:
            partial.write_text(json.dumps([done, files]))
