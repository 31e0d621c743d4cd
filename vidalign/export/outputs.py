"""Takes the files that an export writes for one input, under numbers, until they can be put in place."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, cast

from vidalign.store.export_records import WrittenFile


class Outputs:
    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(exist_ok=True)
        self._scratch = scratch
        self._names: list[str] = []
        self._linked: dict[str, WrittenFile] = {}

    def file(self, name: str) -> Path:
        """Where to write the file that will get this name."""
        self._names.append(name)
        return staged_file(self._scratch, len(self._names) - 1, name)

    def link(self, name: str, path: Path, recorded: WrittenFile) -> None:
        """Give this name to a file that an export has written. It is copied only where hard links cannot be made."""
        self._linked[name], staged = recorded._replace(name=name), self.file(name)
        try:
            staged.hardlink_to(path)
        except OSError:
            shutil.copyfile(path, staged)

    def scratch(self) -> BinaryIO:
        """A file for the export's own use."""
        return cast(BinaryIO, tempfile.TemporaryFile(dir=self._scratch))

    def finished(self, alive: Callable[[], None] = lambda: None) -> list[WrittenFile]:
        files = []
        for number, name in enumerate(self._names):
            alive()
            files.append(self._linked.get(name) or WrittenFile.of(name, staged_file(self._scratch, number, name)))
        return files


def staged_file(scratch: Path, number: int, name: str) -> Path:
    return scratch / f"{number}{os.path.splitext(name)[1]}"
