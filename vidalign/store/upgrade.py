"""Brings a result of an earlier format up to the present one, in place.

The new tables are built beside the old ones, a part at a time, so a job that is stopped loses only one part's work.
Whole folders then change places, so no folder ever holds files of two formats.
"""

import shutil
from functools import partial
from pathlib import Path

from vidalign.files import replacing, sync
from vidalign.sources.source import names_in
from vidalign.store import in_use
from vidalign.store.catalog import Catalog
from vidalign.store.layout import PART_FILE, WORK, stems_in, table_file
from vidalign.store.manifest import NAME, Manifest
from vidalign.store.part import Part
from vidalign.store.salvage import salvage
from vidalign.store.schema import TABLES

BUILDING = f"{WORK}/upgrade"  # Once it holds a manifest, it is whole, and its folders must change places.


def upgrade(out: Path, catalog: Catalog) -> Manifest:
    """Under the result's lock."""
    manifest = catalog.manifest.upgraded()
    building = out / BUILDING
    stems = set().union(*(stems_in(out, table) for table in TABLES))
    for table in TABLES:
        (building / table).mkdir(parents=True, exist_ok=True)
        for stem in stems_in(building, table) - stems:
            table_file(building, table, stem).unlink()
    held = catalog.by_part()
    for stem in sorted(stems):
        built = Part(building, stem, manifest)
        if not _is_built(built, held.get(stem, [])):
            _build(catalog.part(stem), building, manifest, catalog)
    with replacing(building / NAME) as file:
        file.write_text(manifest.text())
    finish_upgrade(out, in_use.PATIENCE)
    return manifest


def is_changing_places(out: Path) -> bool:
    return (out / BUILDING / NAME).exists()


def finish_upgrade(out: Path, patience: float) -> None:
    """Under the result's lock. Each step shows by the folders themselves whether it has been done."""
    building = out / BUILDING
    if is_changing_places(out):
        for table in TABLES:
            old = building / f"old-{table}"
            if (building / table).exists():
                if (out / table).exists():
                    in_use.when_free(partial((out / table).replace, old), out / table, patience)
                (building / table).replace(out / table)
            for name in names_in(old):
                if not PART_FILE.fullmatch(name):  # The user's own.
                    (old / name).replace(out / table / name)
        in_use.when_free(partial((building / NAME).replace, out / NAME), out / NAME, patience)
    if building.exists() and Manifest.read(out).is_current:
        shutil.rmtree(building)


def _is_built(built: Part, videos: list[str]) -> bool:
    """Whether an upgrade that was stopped had finished this part."""
    if not built.file("videos").exists():
        return False
    found = built.inspect()
    return not found.damage and sorted(found.sound) == videos


def _build(part: Part, building: Path, manifest: Manifest, catalog: Catalog) -> None:
    files = {table: table_file(building, table, part.stem) for table in TABLES}
    salvage(part, part.inspect(), catalog, files, manifest, leaving=())
    for file in files.values():
        sync(file)
