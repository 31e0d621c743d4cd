"""What is known of the action units in each portrait."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.behaviour.blend_shapes import NAMES
from pipelines.models.behaviour.material import Material
from pipelines.models.behaviour.portraits import Portrait
from pipelines.models.data.corpus import read_table
from vidalign.geometry.arrays import Array
from vidalign.measures.action_units import UNITS

JAW_DROP, MOUTH_STRETCH = 26, 27  # We do not tell them apart.
EVERYDAY_PHOTOS = 3000
LIPS_SHUT, LIPS_APART = 0.03, 0.12  # of the teacher's "lips apart"
# For an open model: the blend shape that stands for each unit. The teacher sees no raised cheek or wrinkled nose.
TAUGHT = {
    1: "inner brow up", 2: "outer brow up", 4: "brow down", 5: "eyes wide", 7: "squint", 12: "smile", 15: "frown",
    17: "shrug lower", 25: "lips apart", 26: "jaw open",
}  # fmt: skip
SMILE, RAREST_SHARE = (
    0.4,
    0.07,
)  # the value from which it shows, and the share of everyday photos in which the others do
RARE = 1, 2, 4, 5, 9, 15, 17, 26  # in everyday photos, so that those can count a little as faces without them


class Coded(NamedTuple):
    portrait: Portrait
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


def _london(material: Material) -> list[Coded]:
    return [
        Coded(one, _shows({12}, RARE) if one.file.parent.name.startswith("smiling") else _shows(set()), 0.15)
        for one in material.london
    ]


def coded_by_people(material: Material, codes: Mapping[str, set[int]], smiles: Mapping[str, bool]) -> list[Coded]:
    """CK+'s and GENKI's human codes, and faces that are known to be neutral or are likely to lack the rare units."""
    coded = _london(material)
    for one in material.ck:
        units = codes.get(one.file.name, set())
        coded.append(Coded(one, _shows(units), 1.0 if units else 0.3))
    coded += [Coded(one, _shows({12} if smiles[one.file.name] else set(), (12,)), 0.5) for one in material.genki]
    coded += [Coded(one, _shows(set()), 0.15) for one in material.kdef if one.file.stem[4:6] == "NE"]
    for one in material.everyday[:EVERYDAY_PHOTOS]:
        gap = one.blend_shapes[NAMES.index("lips apart")]
        shows = _shows({25} if gap > LIPS_APART else set(), (*RARE, 25) if gap < LIPS_SHUT else RARE)
        coded.append(Coded(one, shows, 60 / EVERYDAY_PHOTOS))
    return coded


def coded_by_the_teacher(material: Material) -> list[Coded]:
    """Model-labelled: a unit shows where its blend shape is unusually large."""
    values = np.array([one.blend_shapes for one in material.everyday])
    least = dict(zip(NAMES, np.quantile(values, 1 - RAREST_SHARE, axis=0), strict=True))
    least |= {"smile": SMILE, "lips apart": (LIPS_SHUT + LIPS_APART) / 2}
    coded = _london(material)
    for one, own in zip(material.everyday, values, strict=True):
        present = {unit for unit, name in TAUGHT.items() if own[NAMES.index(name)] > least[name]}
        coded.append(Coded(one, _shows(present, tuple(TAUGHT)), 500 / len(values)))
    return coded
