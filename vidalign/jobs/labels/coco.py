"""Reads COCO keypoints, as `vidalign export`, CVAT and other tools write them."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shape, to_points
from vidalign.jobs.labels.archives import File, folder_of, leads_outside, read_file
from vidalign.jobs.labels.fields import Size, as_flag, as_id, as_size
from vidalign.models.pre_labels import LABEL, OWN_FRAME_NAME, video_of
from vidalign.models.terms import Terms
from vidalign.sources.kinds import ending_of

SUBSET_PREFIX = "person_keypoints_"
CVAT_ATTRIBUTES = "occluded", "keyframe"  # It adds them to every skeleton, whatever attributes the label has.


class CocoFace(NamedTuple):
    """One annotation, as the file states it."""

    id: str
    picture: str  # its file name
    size: Size | None  # of the picture
    video: str | None
    keypoints: Array  # (points, 3) x, y and visibility
    stamp: str  # of the pre-label that it began as, if the file says
    terms: frozenset[str]  # of the model that made that pre-label
    is_ticked: bool
    is_from_cvat: bool
    attributes: dict[str, Any]

    @property
    def unlabelled(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.keypoints[:, 2] == 0).tolist())

    @property
    def shape(self) -> Shape:
        """CVAT keeps the place of an unlabelled point. Other tools write zeros, and those go to the middle."""
        shape, is_labelled = to_points(self.keypoints[:, :2]), self.keypoints[:, 2] != 0
        has_place = np.isfinite(shape) & ((shape.real > 0) | (shape.imag > 0))
        return np.where(is_labelled | has_place, shape, shape[is_labelled].mean())


class CocoFile(NamedTuple):
    faces: list[CocoFace]
    copies: int  # that CVAT made of faces on other pictures; they are not among `faces`
    description: str
    has_our_names: bool  # its label or its pictures are named as `vidalign export` names them
    images: list[dict[str, Any]]  # as the file states them, also those without a face


def keypoint_files(files: list[File]) -> list[File]:
    return [file for file in files if ending_of(file.name) == ".json" and "keypoints" in file.name.lower()]


def picture_name(image: dict[str, Any]) -> str:
    return str(image["file_name"].replace("\\", "/"))


def read_keypoints(file: File) -> CocoFile:
    document = json.loads(read_file(file))
    images = {as_id(image["id"]): image for image in document["images"]}
    categories = document.get("categories") or ()
    orders = {as_id(category.get("id")): _point_order(category) for category in categories}
    faces, copies, seen = [], 0, set()
    for entry in document["annotations"]:
        number = as_id(entry.get("id"))
        keypoints = np.array(entry.get("keypoints") or [], float).reshape(-1, 3)
        if as_flag(entry.get("iscrowd"), f"annotation {number}: iscrowd") or not keypoints[:, 2].any():
            continue
        image = images.get(as_id(entry["image_id"]))
        if image is None:
            raise ValueError(f"annotation {number} is of image {entry['image_id']}, which is not listed")
        order = orders.get(as_id(entry.get("category_id")), [])
        if len(order) == len(keypoints):
            keypoints = keypoints[order]
        attributes = entry["attributes"] if isinstance(entry.get("attributes"), dict) else {}
        # A skeleton that was drawn as a Shape is no keyframe either, but it has no track, and points of its own.
        is_keyframe = as_flag(attributes.get("keyframe", True), f"annotation {number}: keyframe")
        if not is_keyframe and ("track_id" in attributes or keypoints.tobytes() in seen):
            copies += 1
        else:
            seen.add(keypoints.tobytes())
            faces.append(_face(file, number, image, keypoints, attributes))
    info = document["info"] if isinstance(document.get("info"), dict) else {}
    has_our_names = any(map(_is_our_label, categories)) or any(OWN_FRAME_NAME.search(face.picture) for face in faces)
    return CocoFile(faces, copies, str(info.get("description")), has_our_names, list(images.values()))


def picture_places(file: File, picture: str, images: Path | None) -> list[File]:
    """Where a picture may be. `images` is the user's own hint."""
    subset = file.stem.removeprefix(SUBSET_PREFIX) if file.stem.startswith(SUBSET_PREFIX) else "default"
    beside, above = folder_of(file), folder_of(folder_of(file))
    folders = [beside, beside / "images", beside / "images" / subset, above / "images" / subset, above / "images"]
    if images is not None:
        folders += [images, images / "default", images / "images/default"]
    return [folder / picture for folder in folders]


def _face(file: File, number: str, image: dict[str, Any], keypoints: Array, attributes: dict[str, Any]) -> CocoFace:
    picture = picture_name(image)
    if not isinstance(file, Path) and leads_outside(picture):
        raise ValueError(f"the name {picture} leads out of the zip")
    return CocoFace(
        id=number,
        picture=picture,
        size=as_size(image.get("width"), image.get("height"), picture),
        video=_video(image, picture, file),
        keypoints=keypoints,
        stamp=str(attributes.get("pre_label") or "").strip().lower(),
        terms=frozenset(name for name in (~Terms(0)).names if name in str(attributes.get("terms")).lower()),
        is_ticked=as_flag(attributes.get("checked"), f"annotation {number}: checked"),
        is_from_cvat=any(name in attributes for name in CVAT_ATTRIBUTES),
        attributes=attributes,
    )


def _point_order(category: dict[str, Any]) -> list[int]:
    """CVAT lists points in the order in which its skeleton was drawn. Where their names are numbers, those count."""
    names = [str(name) for name in category.get("keypoints") or ()]
    if not all(name.isdecimal() for name in names):
        return []
    return sorted(range(len(names)), key=lambda place: int(names[place]))


def _is_our_label(category: dict[str, Any]) -> bool:
    names = category.get("keypoints") or [None]
    return category.get("name") == LABEL and names == [str(point) for point in range(len(names))]


def _video(image: dict[str, Any], picture: str, file: File) -> str | None:
    """By the name first, which is the same before and after a labelling tool."""
    named = video_of(picture)
    if named is not None:
        return named or str(file)
    stated = image.get("video", image.get("video_id"))
    return None if stated is None else as_id(stated)
