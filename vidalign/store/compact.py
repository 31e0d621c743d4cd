"""Copies a result into a few large files, in the present format."""

import shutil
from pathlib import Path

from vidalign.arguments import checked
from vidalign.errors import UsageError, VidalignError
from vidalign.files import Location, sync
from vidalign.store.layout import PEOPLE, PEOPLE_FILE, new_stem, table_file
from vidalign.store.manifest import NAME
from vidalign.store.part import Part, PartWriter
from vidalign.store.people import write_people
from vidalign.store.result import Result
from vidalign.store.schema import TABLES
from vidalign.store.stored_video import reporting_damage

FILE_BYTES = 256 << 20  # of `landmarks`; tracking a video again rewrites the file that holds it


@checked
def compact_result(out: Location, destination: Location) -> Result:
    """The destination must be new or empty, and appears whole or not at all. Embeddings are not copied."""
    result, target = Result(out), Path(destination).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{destination}: is not empty; compact writes a new folder")
    result.require_commits()
    manifest = result.manifest.upgraded().rooted(result.catalog.find_root(None), target)
    building = target.with_name(f".{new_stem()}")
    try:
        for table in TABLES:
            (building / table).mkdir(parents=True)
        for group in _groups(result):
            stem = new_stem()
            files = {table: table_file(building, table, stem) for table in TABLES}
            with PartWriter(files, manifest) as writer:
                for part, videos in group:
                    _copy(part, videos, writer)
            for file in files.values():
                sync(file)
        if result.people_table is not None:
            (building / PEOPLE).mkdir()
            write_people(building / PEOPLE_FILE, result.people_table)
            sync(building / PEOPLE_FILE)
        (building / NAME).write_text(manifest.text())
        if target.exists():
            target.rmdir()
        building.rename(target)
    finally:
        shutil.rmtree(building, ignore_errors=True)
    return Result(target)


def _copy(part: Part, videos: list[str], writer: PartWriter) -> None:
    with reporting_damage(part, videos):
        found = part.inspect()
        if found.damage:
            raise found.damage[0]
        if not set(videos) <= set(found.sound):
            raise VidalignError(f"{part.out}: a job changed it while it was being copied; compact it again")
        writer.copy(part, {video: found.sound[video] for video in videos})


def _groups(result: Result) -> list[list[tuple[Part, list[str]]]]:
    groups: list[list[tuple[Part, list[str]]]] = [[]]
    size = 0
    for stem, videos in result.catalog.by_part().items():
        if size >= FILE_BYTES:
            groups.append([])
            size = 0
        part = result.catalog.part(stem)
        groups[-1].append((part, videos))
        size += part.file("landmarks").stat().st_size if part.file("landmarks").exists() else 0
    return groups
