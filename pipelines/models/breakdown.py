"""How a model does on turned heads, and on groups of people."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pipelines.models.data.corpus import GroupedPhoto, read_photo
from vidalign.geometry.arrays import Array, error_by_size
from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.models.photo import align_photo
from vidalign.training.evaluation import Scores

YAW_BANDS = {"Up to 30": (-1, 30), "30 to 60": (30, 60), "Over 60": (60, np.inf)}
INNER_POINTS = slice(17, None)  # AFLW2000's far jaw lies behind the face, and iBUG's on its outline
MAX_WELL_PLACED_ERROR = 8.0  # percent of the face's size


def scores_by_yaw(scores: Scores, yaws: Array) -> dict[str, dict[str, Any]]:
    errors, bands = error_by_size(scores.shapes, scores.truth, INNER_POINTS), {}
    for name, (above, up_to) in YAW_BANDS.items():
        chosen = (np.abs(yaws) > above) & (np.abs(yaws) <= up_to)
        found = chosen & scores.found
        if chosen.any():
            bands[name] = {
                "faces": int(chosen.sum()),
                "found": float(scores.found[chosen].mean()),
                "median_error": float(np.median(errors[found])) if found.any() else None,
                "well_placed": float((errors[chosen] < MAX_WELL_PLACED_ERROR).mean()),
            }
    return bands


def found_by_group(model: Model, photos: Sequence[GroupedPhoto]) -> dict[str, dict[str, Any]]:
    found = np.array([_finds_the_middle_face(model, photo) for photo in photos])
    ages, races = np.array([photo.age for photo in photos]), np.array([photo.race for photo in photos])

    def shares(groups: Array, order: list[str]) -> dict[str, Any]:
        members = {str(name): found[groups == name] for name in order}
        return {name: {"faces": len(group), "found": float(group.mean())} for name, group in members.items()}

    return {"age": shares(ages, sorted(set(ages), key=_youngest)), "race": shares(races, sorted(set(races)))}


def _youngest(age_group: str) -> int:
    """Of a group such as `3-9` or `more than 70`."""
    return int(age_group.split("-")[0].split()[-1])


def _finds_the_middle_face(model: Model, photo: GroupedPhoto) -> bool:
    image = read_photo(photo.file, 224)
    middle = complex(*image.shape[::-1]) / 2
    return any(abs(fit.shift - middle) < 0.35 * len(image) for fit in align_photo(model, Frame.of(image)))
