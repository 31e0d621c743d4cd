"""Finds what is wrong with a result's files, and changes none of them."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from vidalign.sources.source import Source, names_in
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import damaged_copies
from vidalign.store.journal import JOURNAL
from vidalign.store.layout import PART_FILE, SUSPECTS, stems_in
from vidalign.store.manifest import Manifest
from vidalign.store.people import DamagedPeople, read_people
from vidalign.store.places import read_places
from vidalign.store.reading import missing_or_cut
from vidalign.store.schema import ROW_TABLES, TABLES

COMMIT_SECONDS = 1.0  # within which a running job's renames are over
UNACCOUNTED = "it holds rows that no commit accounts for"


class Damage(NamedTuple):
    file: Source
    cause: str
    videos: list[str]  # whose rows are hit, as far as that is known


def suspect_parts(catalog: Catalog) -> set[str]:
    """The parts that need a closer look. Finding them reads four bytes of each file."""
    stems = {*catalog.uncommitted_parts(), *catalog.repeated, *_reported(catalog.out)}
    for stem in stems_in(catalog.out, "videos"):
        if any(missing_or_cut(catalog.part(stem).file(table)) for table in ROW_TABLES):
            stems.add(stem)
    return stems


def find_damage(catalog: Catalog, read_everything: bool) -> list[Damage]:
    """Suspect parts are always read whole. The next `track` is told of those that are damaged."""
    stems = suspect_parts(catalog) | (stems_in(catalog.out, "videos") if read_everything else set())
    stems = {stem for stem in stems if any(_damage_in(catalog, stem))}
    if stems or (catalog.out / JOURNAL).exists():  # A running job's commit looks like damage for a moment.
        time.sleep(COMMIT_SECONDS)
        catalog = Catalog(catalog.out, Manifest.read(catalog.out))
        catalog.refresh()
    found = list(_strangers(catalog.out))
    for stem in sorted(stems):
        if damage := list(_damage_in(catalog, stem)):
            catalog.part(stem).report_damage()
            found += damage
    if not found and _is_left_over(catalog.out / JOURNAL):
        found.append(Damage(catalog.out / JOURNAL, "a job was stopped in the middle of a commit", []))
    found += [Damage(copy.path, copy.cause, []) for copy in damaged_copies(catalog.out)]
    for read in read_people, read_places:
        try:
            read(catalog.out)
        except DamagedPeople as error:
            found.append(Damage(error.path, error.cause, []))
    return found


def _damage_in(catalog: Catalog, stem: str) -> Iterator[Damage]:
    part = catalog.part(stem)
    if not any(part.file(table).exists() for table in TABLES):
        return
    found = part.inspect()
    for path, cause in {damage.path: damage.cause for damage in found.damage}.items():
        is_commit = path == part.file("videos")
        yield Damage(
            path, f"{cause}, so no commit accounts for that part's rows" if is_commit else cause, sorted(found.hit)
        )
    if extra := found.unlisted | (catalog.repeated.get(stem, set()) & set(found.sound)):
        yield Damage(part.file("landmarks"), UNACCOUNTED, sorted(extra))


def _reported(out: Source) -> list[str]:
    return [name for name in names_in(out / SUSPECTS) if PART_FILE.fullmatch(f"{name}.parquet")]


def _strangers(out: Source) -> Iterator[Damage]:
    """Outside readers take any Parquet file in a table's folder for a part of the table."""
    for table in TABLES:
        names = names_in(out / table)
        if not any(map(PART_FILE.fullmatch, names)) and not any(stems_in(out, other) for other in TABLES):
            yield Damage(out / table, "its files are missing", [])
        for name in sorted(names):
            if name.endswith(".parquet") and not PART_FILE.fullmatch(name):
                yield Damage(out / table / name, f"{UNACCOUNTED}; vidalign did not write it, so move it away", [])


def _is_left_over(journal: Source) -> bool:
    try:
        return time.time() - journal.stat().st_mtime_ns / 1e9 >= COMMIT_SECONDS
    except OSError:
        return False
