"""Copies a result into a few large files, in the present format."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from vidalign.arguments import checked
from vidalign.errors import UsageError, VidalignError
from vidalign.files import sync
from vidalign.sources.buckets import uploader
from vidalign.sources.source import Location, Source, changeable, names_in, source_at
from vidalign.store.across_videos import AcrossVideos, Write
from vidalign.store.corrections import read_corrections
from vidalign.store.journal import JOURNAL
from vidalign.store.keys import digest
from vidalign.store.layout import UNDO, UNDO_FILE, new_stem, table_file
from vidalign.store.manifest import NAME, Manifest
from vidalign.store.part import Part, PartWriter
from vidalign.store.people import read_grouped, still_true
from vidalign.store.places import places_for
from vidalign.store.result import Result
from vidalign.store.schema import TABLES
from vidalign.store.stored_video import reporting_damage
from vidalign.store.workspace import Workspace

FILE_BYTES = 256 << 20  # of `landmarks`; tracking a video again rewrites the file that holds it

Group = list[tuple[Part, list[str]]]  # parts, and their videos, that become one


@checked
def compact_result(out: Location, destination: Location) -> Result:
    """The destination must be new or empty, and appears whole or not at all. Embeddings are not copied."""
    target = source_at(destination).resolve()
    folder = changeable(target)
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{destination}: is not empty; compact writes a new folder")
    if (source := changeable(source_at(out))) and (source / JOURNAL).exists():
        Workspace(source).close()  # It completes the commit of a job that was killed, of which a copy would hold half.
    result = Result(out)
    result.require_commits()
    manifest = result.manifest.upgraded().rooted(result.catalog.find_root(None), target)
    others = _other_files(result)
    if folder is None:
        _publish(result, manifest, others, target)
        return Result(str(target))
    building = folder.with_name(f".{new_stem()}")
    try:
        for file in _written(result, manifest, {new_stem(): group for group in _groups(result)}, others, building):
            sync(file)
        if folder.exists():
            folder.rmdir()
        building.rename(folder)
    finally:
        shutil.rmtree(building, ignore_errors=True)
    return Result(folder)


def _publish(result: Result, manifest: Manifest, others: dict[str, Write], target: Source) -> None:
    """A bucket has no renames, but a prefix is no result until it holds the manifest, which goes last.

    The files' names follow from what they hold. So a run that was stopped can be repeated, and nothing is ever deleted.
    """
    state = digest(ascii([manifest.result_id, sorted(result.catalog.videos.items())]))
    groups = {f"part-{digest(f'{number} {state}')[:20]}": group for number, group in enumerate(_groups(result))}
    own_names = {table_file(Path(), table, stem).as_posix() for table in TABLES for stem in groups}
    upload = uploader(target, own_names | set(others))
    with tempfile.TemporaryDirectory(prefix="vidalign-") as building:
        for file in _written(result, manifest, groups, others, Path(building)):
            upload(file, file.relative_to(building))
            file.unlink()


def _written(
    result: Result, manifest: Manifest, groups: dict[str, Group], others: dict[str, Write], folder: Path
) -> Iterator[Path]:
    """Each file of the copy as soon as it is whole, and the manifest last. `groups` are by their new stems."""
    for table in TABLES:
        (folder / table).mkdir(parents=True)
    # These come first: if a correction changes them meanwhile, it also replaces its video, which then fails to copy.
    for name, write in others.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write(folder / name)
        yield folder / name
    for stem, group in groups.items():
        files = {table: table_file(folder, table, stem) for table in TABLES}
        with PartWriter(files, manifest) as writer:
            for part, videos in group:
                _copy(part, videos, writer)
        yield from files.values()
    (folder / NAME).write_text(manifest.text())
    yield folder / NAME


def _other_files(result: Result) -> dict[str, Write]:
    """People, places, corrections, and what those have replaced."""
    corrections, grouped, places = read_corrections(result.path), read_grouped(result.path), None
    if grouped is not None:
        grouped = grouped._replace(rows=still_true(grouped.rows, result.catalog.digests()))
        places = places_for(grouped.rows, result.catalog)
    files = AcrossVideos(corrections, grouped, places).files(result.catalog.digests())
    names = (f"{UNDO}/{name}" for name in sorted(names_in(result.path / UNDO)))
    replaced = {name: partial(_copy_file, result.path / name) for name in names if UNDO_FILE.fullmatch(name)}
    return {name: write for name, write in files if write is not None} | replaced


def _copy_file(source: Source, target: Path) -> None:
    target.write_bytes(source.read_bytes())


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
