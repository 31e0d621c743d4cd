"""Puts one input's exported files in place. Only files that this export wrote, unchanged since, are ever replaced."""

import errno
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from vidalign.errors import InputError
from vidalign.export.outputs import staged_file
from vidalign.sources.names import relative_path
from vidalign.store.export_records import RECORDS, ExportRecord, WrittenFile, record_path

LOCK_SECONDS = 60.0  # to wait for another job that is putting the same input's files in the same folder


class Provenance(NamedTuple):
    signature: str  # a digest of all that the files depend on
    owners: tuple[str, ...]  # an earlier export with any of these came from the same result


def is_done(folder: Path, kind: str, name: str, signature: str) -> bool:
    record = ExportRecord.read(record_path(folder, kind, name))
    if record.signature != signature:
        return False
    return all(file.is_at(folder / relative_path(file.name), trust_time=True) for file in record.files)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A job's scratch folder, on the export's file system. Those of jobs that have died are cleared."""
    records = folder / RECORDS
    records.mkdir(parents=True, exist_ok=True)
    for other in records.glob("incoming-*/"):
        with suppress(Timeout), _holding(other.with_suffix(".lock"), seconds=0):
            shutil.rmtree(other, ignore_errors=True)
    own = records / f"incoming-{os.urandom(8).hex()}"
    with _holding(own.with_suffix(".lock"), seconds=0):
        own.mkdir()
        try:
            yield own
        finally:
            shutil.rmtree(own, ignore_errors=True)


def put_in_place(
    folder: Path, kind: str, name: str, provenance: Provenance, scratch: Path, files: list[WrittenFile]
) -> int:
    """The new files appear, and this input's earlier ones go. Gives the number of those that were deleted."""
    path = record_path(folder, kind, name)
    path.parent.mkdir(exist_ok=True)
    lock = path.with_suffix(".lock")
    try:
        with _holding(lock, LOCK_SECONDS):
            return _replace(folder, path, provenance, scratch, files)
    except Timeout:
        raise InputError("in_the_way", f"another job is exporting it; if that job has died, delete {lock}") from None


def _replace(folder: Path, path: Path, provenance: Provenance, scratch: Path, files: list[WrittenFile]) -> int:
    record = ExportRecord.read(path)
    is_from_other_result = bool(record.owners) and not set(record.owners) & set(provenance.owners)
    recorded: dict[str, list[WrittenFile]] = defaultdict(list)
    for file in record.files:
        recorded[file.name].append(file)

    def is_as_recorded(name: str) -> bool:
        return any(file.is_at(folder / relative_path(name), trust_time=False) for file in recorded.get(name, ()))

    targets = [_prepared(folder, file.name) for file in files]
    staged = [staged_file(scratch, number, file.name) for number, file in enumerate(files)]
    for file, own, target in zip(files, staged, targets, strict=True):
        if not os.path.lexists(target) or os.path.samestat(own.lstat(), target.lstat()):
            continue
        is_ours = is_as_recorded(file.name)
        if is_from_other_result or not (is_ours or file.is_at(target, trust_time=False)):
            if file.name not in recorded:
                cause = "exists, and this export did not write it"
            else:
                cause = (
                    "was exported from another result"
                    if is_ours
                    else "has been changed or replaced since this export wrote it"
                )
            raise InputError("in_the_way", f"{target} {cause}; move it away, or choose another -o")
    files = [file._replace(modified_ns=own.stat().st_mtime_ns) for file, own in zip(files, staged, strict=True)]
    earlier = () if is_from_other_result else record.files
    ExportRecord(None, provenance.owners, (*earlier, *files)).write(path)
    for own, target in zip(staged, targets, strict=True):
        own.replace(target)
    unmade = {file.name for file in earlier} - {file.name for file in files}
    unwanted = [_inside(folder, name) for name in unmade if is_as_recorded(name)]
    for target in unwanted:
        target.unlink()
    ExportRecord(provenance.signature, provenance.owners, tuple(files)).write(path)
    return len(unwanted)


def _prepared(folder: Path, name: str) -> Path:
    """The place of a new file, whose folder is made."""
    target = _inside(folder, name)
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
    return target


def _inside(folder: Path, name: str) -> Path:
    target = folder / relative_path(name)
    if not target.parent.resolve().is_relative_to(folder.resolve()):
        raise InputError("in_the_way", f"{target.parent} is a link that leads out of the output folder")
    return target


@contextmanager
def _holding(path: Path, seconds: float) -> Iterator[None]:
    with FileLock(path, timeout=seconds):
        try:
            yield
        finally:
            with suppress(OSError):  # While it is held, so that a job that waits for it starts on a new file.
                path.unlink()
