"""Reads COCO keypoints, as `vidalign export`, CVAT and other tools write them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vidalign.arrays import Array, Shape, to_points
from vidalign.pre_labels import keypoints_checksum, video_of
from vidalign.training.data.archives import File, folder_of, leads_outside, read_file
from vidalign.training.data.fields import as_flag, as_id

SUBSET_PREFIX = "person_keypoints_"


class CocoFace(NamedTuple):
    id: str
    picture: str  # its file name
    video: str | None
    shape: Shape
    unlabelled: tuple[int, ...]
    is_unchecked: bool
    terms: tuple[str, ...]


def read_keypoints(file: File) -> Iterator[CocoFace]:
    document = json.loads(read_file(file))
    images = {as_id(image["id"]): image for image in document["images"]}
    orders = {as_id(category.get("id")): _point_order(category) for category in document.get("categories", ())}
    for entry in document["annotations"]:
        number = as_id(entry.get("id"))
        triples = np.array(entry.get("keypoints") or [], float).reshape(-1, 3)
        if as_flag(entry.get("iscrowd"), f"annotation {number}: iscrowd") or not triples[:, 2].any():
            continue
        image = images.get(as_id(entry["image_id"]))
        if image is None:
            raise ValueError(f"annotation {number} is of image {entry['image_id']}, which is not listed")
        picture = image["file_name"].replace("\\", "/")
        if not isinstance(file, Path) and leads_outside(picture):
            raise ValueError(f"the name {picture} leads out of the zip")
        order = orders.get(as_id(entry.get("category_id")), [])
        if len(order) == len(triples):
            triples = triples[order]
        attributes = entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}
        is_untouched = attributes.get("pre_label") == keypoints_checksum(triples)
        yield CocoFace(
            id=number,
            picture=picture,
            video=_video(image, picture, file),
            shape=_shape(triples),
            unlabelled=tuple(np.flatnonzero(triples[:, 2] == 0).tolist()),
            is_unchecked=is_untouched and not as_flag(attributes.get("checked"), f"annotation {number}: checked"),
            terms=tuple(str(attributes.get("terms", "")).split()),
        )


def picture_places(file: File, picture: str, images: Path | None) -> list[File]:
    """Where a picture may be. `images` is the user's own hint."""
    subset = file.stem.removeprefix(SUBSET_PREFIX) if file.stem.startswith(SUBSET_PREFIX) else "default"
    beside, above = folder_of(file), folder_of(folder_of(file))
    folders = [beside, beside / "images", beside / "images" / subset, above / "images" / subset, above / "images"]
    if images is not None:
        folders += [images, images / "default", images / "images/default"]
    return [folder / picture for folder in folders]


def _point_order(category: dict[str, Any]) -> list[int]:
    """CVAT lists points in the order in which its skeleton was drawn. Where their names are numbers, those count."""
    names = [str(name) for name in category.get("keypoints") or ()]
    if not all(name.isdecimal() for name in names):
        return []
    return sorted(range(len(names)), key=lambda place: int(names[place]))


def _video(image: dict[str, Any], picture: str, file: File) -> str | None:
    """By the name first, which is the same before and after a labelling tool."""
    named = video_of(picture)
    if named is not None:
        return named or str(file)
    stated = image.get("video", image.get("video_id"))
    return None if stated is None else as_id(stated)


def _shape(triples: Array) -> Shape:
    """CVAT keeps the place of a point that is not labelled. Other tools write zeros, and those go to the middle."""
    shape, is_labelled = to_points(triples[:, :2]), triples[:, 2] != 0
    has_place = np.isfinite(shape) & ((shape.real > 0) | (shape.imag > 0))
    return np.where(is_labelled | has_place, shape, shape[is_labelled].mean())
