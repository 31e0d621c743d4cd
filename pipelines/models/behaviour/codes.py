"""What is known of the action units in each portrait."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.behaviour.blend_shapes import NAMES
from pipelines.models.behaviour.material import Material, london_person
from pipelines.models.behaviour.portraits import Portrait
from pipelines.models.data.corpus import read_table
from vidalign.geometry.arrays import Array
from vidalign.measures.action_units import UNITS

JAW_DROP, MOUTH_STRETCH = 26, 27  # We do not tell them apart.
LIPS_SHUT, LIPS_APART = 0.03, 0.12  # of the teacher's "lips apart"
RARE = 1, 2, 4, 5, 9, 15, 17, 26  # in everyday photos, so that those can count a little as faces without them


class Coded(NamedTuple):
    portrait: Portrait
    person: str
    shows: Array  # for each of `UNITS`: 1, 0, or NaN if unknown
    weight: float


def read_ck_codes(folder: Path) -> dict[str, set[int]]:
    """By the photo's name. Those that are not listed are neutral."""
    codes = {row["name"]: set(map(int, row["units"].split())) for row in read_table(folder / "action_units.csv")}
    return {name: units | {JAW_DROP} if MOUTH_STRETCH in units else units for name, units in codes.items()}


def read_smiles(folder: Path) -> dict[str, bool]:
    """GENKI's, by the photo's name."""
    return {row["name"]: row["smile"] == "1" for row in read_table(folder / "labels.csv")}


def _shows(present: set[int], absent: tuple[int, ...] = UNITS) -> Array:
    return np.array([1.0 if unit in present else 0.0 if unit in absent else np.nan for unit in UNITS])


def coded_portraits(
    material: Material, codes: Mapping[str, set[int]], smiles: Mapping[str, bool], everyday: int
) -> list[Coded]:
    coded = []
    for one in material.ck:
        units = codes.get(one.file.name, set())
        coded.append(Coded(one, one.file.stem[:4], _shows(units), 1.0 if units else 0.3))
    for one in material.genki:
        coded.append(Coded(one, one.file.stem, _shows({12} if smiles[one.file.name] else set(), (12,)), 0.5))
    for one in material.london:
        shows = _shows({12}, RARE) if one.file.parent.name.startswith("smiling") else _shows(set())
        coded.append(Coded(one, london_person(one.file), shows, 0.15))
    coded += [
        Coded(one, one.file.stem[1:4], _shows(set()), 0.15) for one in material.kdef if one.file.stem[4:6] == "NE"
    ]
    for one in material.everyday[:everyday]:
        gap = one.blend_shapes[NAMES.index("lips apart")]
        shows = _shows({25} if gap > LIPS_APART else set(), (*RARE, 25) if gap < LIPS_SHUT else RARE)
        coded.append(Coded(one, one.file.stem, shows, 60 / everyday))
    return coded
