"""Copies a result into a few large files, in the present format."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vidalign.arguments import checked
from vidalign.errors import UsageError, VidalignError
from vidalign.files import Location, source_at, sync
from vidalign.remote.path import RemotePath
from vidalign.remote.store import FetchError
from vidalign.store.keys import digest
from vidalign.store.layout import PEOPLE, PEOPLE_FILE, PLACES, PLACES_FILE, new_stem, table_file
from vidalign.store.manifest import NAME, Manifest
from vidalign.store.part import Part, PartWriter
from vidalign.store.people import write_people
from vidalign.store.places import places_for, write_places
from vidalign.store.result import Result
from vidalign.store.schema import TABLES
from vidalign.store.stored_video import reporting_damage

FILE_BYTES = 256 << 20  # of `landmarks`; tracking a video again rewrites the file that holds it

Group = list[tuple[Part, list[str]]]  # parts, and their videos, that become one


@checked
def compact_result(out: Location, destination: Location) -> Result:
    """The destination must be new or empty, and appears whole or not at all. Embeddings are not copied."""
    target = source_at(destination).resolve()
    if isinstance(target, Path) and target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{destination}: is not empty; compact writes a new folder")
    result = Result(out)
    result.require_commits()
    manifest = result.manifest.upgraded().rooted(result.catalog.find_root(None), target)
    if isinstance(target, RemotePath):
        _publish(result, manifest, target)
        return Result(str(target))
    building = target.with_name(f".{new_stem()}")
    try:
        for file in _written(result, manifest, {new_stem(): group for group in _groups(result)}, building):
            sync(file)
        if target.exists():
            target.rmdir()
        building.rename(target)
    finally:
        shutil.rmtree(building, ignore_errors=True)
    return Result(target)


def _publish(result: Result, manifest: Manifest, target: RemotePath) -> None:
    """A bucket has no renames, but a prefix is no result until it holds the manifest, which goes last.

    The files' names follow from what they hold. So a run that was stopped can be repeated, and nothing is ever deleted.
    """
    from vidalign.remote.s3 import S3

    as_object = RemotePath(target.store, target.key.removesuffix("/"))
    with suppress(FetchError):  # A grant on the prefix does not cover it.
        if as_object.is_file() and as_object.stat().st_size:  # Some stores would turn it into a folder.
            raise UsageError(f"{as_object}: is an object; choose another prefix")
    state = digest(ascii([manifest.result_id, sorted(result.catalog.videos.items())]))
    groups = {f"part-{digest(f'{number} {state}')[:20]}": group for number, group in enumerate(_groups(result))}
    own_names = {table_file(Path(), table, stem).as_posix() for table in TABLES for stem in groups}
    if result.people_table is not None:
        own_names |= {PEOPLE_FILE, PLACES_FILE}

    def require_nothing_else() -> None:
        if others := sorted(set(target.afresh().files()) - own_names):
            raise UsageError(f"{target}: is not empty (it holds {others[-1]}); empty it, or choose another prefix")

    require_nothing_else()
    with tempfile.TemporaryDirectory(prefix="vidalign-") as building:
        for file in _written(result, manifest, groups, Path(building)):
            require_nothing_else()  # Another job may be publishing there.
            S3().upload(file, (target / file.relative_to(building)).key)
            file.unlink()


def _written(result: Result, manifest: Manifest, groups: dict[str, Group], folder: Path) -> Iterator[Path]:
    """Each file of the copy as soon as it is whole, and the manifest last. `groups` are by their new stems."""
    for table in TABLES:
        (folder / table).mkdir(parents=True)
    for stem, group in groups.items():
        files = {table: table_file(folder, table, stem) for table in TABLES}
        with PartWriter(files, manifest) as writer:
            for part, videos in group:
                _copy(part, videos, writer)
        yield from files.values()
    if result.people_table is not None:
        (folder / PEOPLE).mkdir()
        write_people(folder / PEOPLE_FILE, result.people_table)
        (folder / PLACES).mkdir()
        write_places(folder / PLACES_FILE, places_for(result.people_table.rows, result.catalog))
        yield from (folder / PLACES_FILE, folder / PEOPLE_FILE)
    (folder / NAME).write_text(manifest.text())
    yield folder / NAME


def _copy(part: Part, videos: list[str], writer: PartWriter) -> None:
    with reporting_damage(part, videos):
        found = part.inspect()
        if found.damage:
            raise found.damage[0]
        if not set(videos) <= set(found.sound):
            raise VidalignError(f"{part.out}: a job changed it while it was being copied; compact it again")
        writer.copy(part, {video: found.sound[video] for video in videos})


def _groups(result: Result) -> list[Group]:
    groups: list[Group] = [[]]
    size = 0
    for stem, videos in result.catalog.by_part().items():
        if size >= FILE_BYTES:
            groups.append([])
            size = 0
        part = result.catalog.part(stem)
        groups[-1].append((part, videos))
        size += part.file("landmarks").stat().st_size if part.file("landmarks").exists() else 0
    return groups
