"""Copies a result into a few large files."""

import shutil
from os import PathLike
from pathlib import Path

from vidalign.errors import UsageError, VidalignError
from vidalign.files import sync
from vidalign.store.catalog import new_stem, table_file
from vidalign.store.manifest import NAME
from vidalign.store.reading import row_groups
from vidalign.store.result import Result
from vidalign.store.schema import TableWriter

FILE_BYTES = 256 << 20  # of `landmarks`; tracking a video again rewrites the file that holds it


def compact_result(out: str | PathLike[str], destination: str | PathLike[str]) -> Result:
    """The destination must be new or empty, and appears whole or not at all."""
    result, target = Result(out), Path(destination).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{destination}: is not empty; compact writes a new folder")
    building = target.with_name(f".{new_stem()}")
    try:
        for group in _groups(result):
            stem = new_stem()
            for table, schema in result.manifest.schemas().items():
                (building / table).mkdir(parents=True, exist_ok=True)
                with TableWriter(table_file(building, table, stem), schema) as writer:
                    for old, videos in group:
                        for rows in row_groups(table_file(result.path, table, old), videos=videos):
                            writer.write(rows)
                sync(table_file(building, table, stem))
        root = result.catalog.find_root(result.manifest, None)
        (building / NAME).write_text(result.manifest.rooted(root, target).text())
        if Result(building).videos != result.videos:
            raise VidalignError(f"{out}: a job changed it while it was being copied; compact it again")
        if target.exists():
            target.rmdir()
        building.rename(target)
    finally:
        shutil.rmtree(building, ignore_errors=True)
    return Result(target)


def _groups(result: Result) -> list[list[tuple[str, list[str]]]]:
    groups: list[list[tuple[str, list[str]]]] = [[]]
    size = 0
    for stem, videos in result.stems():
        if size >= FILE_BYTES:
            groups.append([])
            size = 0
        groups[-1].append((stem, videos))
        size += table_file(result.path, "landmarks", stem).stat().st_size
    return groups
