"""What exports remember in `.vidalign` of their folder: which files they wrote, with what content, and from what."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vidalign.files import replacing
from vidalign.sources.names import relative_path
from vidalign.sources.source import names_in
from vidalign.sources.state import file_digest
from vidalign.store.keys import digest

RECORDS = ".vidalign"
PICTURE_KINDS = ("render", "crop", "coco")  # the exports that write videos or pictures begin with these names


class WrittenFile(NamedTuple):
    name: str  # from the export's folder, as a key
    size: int
    modified_ns: int
    digest: str | None  # None where the record holds only names

    @staticmethod
    def of(name: str, path: Path) -> "WrittenFile":
        status = path.stat()
        return WrittenFile(name, status.st_size, status.st_mtime_ns, file_digest(path))

    def is_at(self, path: Path, trust_time: bool) -> bool:
        """Whether that file is still the one that was written. Trusting its size and time saves reading it."""
        try:
            status = path.lstat()
            if self.digest is None:  # Then it must not have been changed or moved since the record was written.
                return path.is_file() and max(status.st_mtime_ns, status.st_ctime_ns) <= self.modified_ns
            if status.st_size != self.size or not path.is_file():
                return False
            return (trust_time and status.st_mtime_ns == self.modified_ns) or file_digest(path) == self.digest
        except OSError:
            return False


class ExportRecord(NamedTuple):
    """Of one kind of export of one video. While files are being replaced, it lists both the old and the new."""

    signature: str | None = None  # a digest of the rows and the options, once every file is in place
    owners: tuple[str, ...] = ()  # digests that tell the result which they came from
    files: tuple[WrittenFile, ...] = ()

    @staticmethod
    def read(path: Path) -> "ExportRecord":
        """A record that is missing or damaged vouches for no file."""
        try:
            stored = json.loads(path.read_bytes())
            if isinstance(stored, list):  # vidalign 0.1 wrote a signature and the names.
                written_ns = path.stat().st_mtime_ns
                record = ExportRecord(files=tuple(WrittenFile(name, 0, written_ns, None) for name in stored[1]))
            else:
                files = tuple(WrittenFile(*file) for file in stored["files"])
                record = ExportRecord(stored["signature"], tuple(map(str, stored["owners"])), files)
            for file in record.files:
                relative_path(file.name)
                if "\0" in file.name or not isinstance(file.modified_ns, int):
                    return ExportRecord()
        except (OSError, ValueError, TypeError, LookupError, AttributeError):
            return ExportRecord()
        return record

    def write(self, path: Path) -> None:
        with replacing(path) as partial:
            partial.write_text(json.dumps(self._asdict()))


def record_path(folder: Path, kind: str, video: str) -> Path:
    return folder / RECORDS / kind / f"{digest(video)}.json"


def without_exports(files: list[str]) -> list[str]:
    """vidalign's own overlays and crops are no inputs, unless they are all that was found."""
    folders, level = set[str](), set(files)
    while level := set(map(os.path.dirname, level)) - folders:
        folders |= level
    exported = {file for at in folders if os.path.isdir(os.path.join(at, RECORDS)) for file in _exported_pictures(at)}
    return [file for file in files if file not in exported] or files


def _exported_pictures(folder: str) -> Iterator[str]:
    """The overlays and crops that were exported to this folder, and are still as they were written."""
    for kind in names_in(Path(folder, RECORDS)):
        for name in names_in(Path(folder, RECORDS, kind)) if kind.startswith(PICTURE_KINDS) else ():
            for file in ExportRecord.read(Path(folder, RECORDS, kind, name)).files:
                path = os.path.join(folder, relative_path(file.name))
                if file.is_at(Path(path), trust_time=True):
                    yield path
