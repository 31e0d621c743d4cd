"""Where things lie in a result's folder."""

import os
import re
from pathlib import Path
from typing import TypeVar

from vidalign.sources.source import Source, names_in

Folder = TypeVar("Folder", Path, Source)

WORK = ".work"
PEOPLE = "people"
PEOPLE_FILE = f"{PEOPLE}/part-people.parquet"
PLACES = "places"
PLACES_FILE = f"{PLACES}/part-places.parquet"
EMBEDDINGS = "embeddings"  # the only place that holds any
CORRECTIONS = "corrections"
CORRECTIONS_FILE = f"{CORRECTIONS}/part-corrections.parquet"
UNDO = "undo"  # what corrections have replaced
UNDO_FILE = re.compile(rf"{UNDO}/[0-9]+\.parquet")
GROUPED_FILE = f"{UNDO}/people.parquet"  # the people table without the corrections, while there are any to people
SPARE_CORRECTIONS_FILE = f"{UNDO}/corrections.parquet"  # Unlike any other table, that one cannot be made again.
SINGLE_FILES = (PEOPLE_FILE, PLACES_FILE, CORRECTIONS_FILE, GROUPED_FILE, SPARE_CORRECTIONS_FILE)
PART_FILE = re.compile(r"(part-[0-9a-f]{20})\.parquet")
SUSPECTS = f"{WORK}/suspect"  # an empty file for each part in which a reader has found damage
SET_ASIDE = f"{WORK}/damaged"  # damaged parts, until their videos have been tracked again


def new_stem() -> str:
    return f"part-{os.urandom(10).hex()}"


def table_file(out: Folder, table: str, stem: str) -> Folder:
    return out / table / f"{stem}.parquet"


def stems_in(out: Source, table: str) -> set[str]:
    matches = map(PART_FILE.fullmatch, names_in(out / table))
    return {match[1] for match in matches if match}


def undo_file(out: Folder, correction: int) -> Folder:
    return out / UNDO / f"{correction}.parquet"
