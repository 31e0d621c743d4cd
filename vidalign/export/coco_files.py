"""The annotation file of a COCO export, and CVAT's label beside it. There is one of each for all the pictures."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from vidalign.errors import UsageError, writing_to
from vidalign.export.drawing import CONTOURS, hidden_parts
from vidalign.export.outputs import Outputs
from vidalign.export.placing import Provenance, put_in_place, staging
from vidalign.export.skeleton import Skeleton
from vidalign.geometry.arrays import Array
from vidalign.models.pre_labels import ANNOTATIONS, DECIMALS, HALF_PIXEL, IMAGES, notice_of, stamp_of
from vidalign.models.terms import Terms
from vidalign.store.arrays import Landmarks
from vidalign.store.export_records import ExportRecord, record_path

LABELS = "labels.json"  # With an underscore in its name, CVAT would take it for the annotations.
KIND = "annotations"
OUTSIDE, HIDDEN, VISIBLE = 0, 1, 2  # COCO's flags, which CVAT shows as outside, occluded and neither


class LabelledPicture(NamedTuple):
    name: str  # of its file, which is already in `IMAGES`
    origin: dict[str, Any]  # its video, frame and time; or its photo
    faces: Landmarks
    size: tuple[int, int] | None = None  # that the points refer to, where the file's may be another
    tracks: Sequence[int] = ()  # that have a row in this frame, so that it shows later which face was deleted


def require_no_corrections(folder: Path, owners: tuple[str, ...]) -> None:
    """Exporting again deletes the pictures that are no longer chosen, and a person's work may refer to them."""
    record = ExportRecord.read(record_path(folder, KIND, ANNOTATIONS))
    is_same_result = bool(set(record.owners) & set(owners))
    for path in [*sorted((folder / ANNOTATIONS).parent.glob("[!.]*.json")), folder / LABELS]:
        is_as_written = any(folder / file.name == path and file.is_at(path, trust_time=False) for file in record.files)
        if os.path.lexists(path) and not (is_as_written and is_same_result):
            cause = "was exported from another result" if is_as_written else "has been edited, or is not this export's"
            raise UsageError(f"{path} {cause}; choose another -o, or move it away")


def write_annotations(
    folder: Path, owners: tuple[str, ...], pictures: Iterable[LabelledPicture], skeleton: Skeleton, terms: Terms
) -> tuple[int, int]:
    """Gives the number of pictures, and of faces."""
    with writing_to(folder), staging(folder) as scratch:
        outputs = Outputs(scratch)
        counts = _write(folder, outputs, pictures, skeleton, terms)
        put_in_place(folder, KIND, ANNOTATIONS, Provenance("", owners), scratch, outputs.finished())
    return counts


def _write(
    folder: Path, outputs: Outputs, pictures: Iterable[LabelledPicture], skeleton: Skeleton, terms: Terms
) -> tuple[int, int]:
    """As the pictures go by."""
    head = {
        "info": {"description": notice_of(terms)},
        "licenses": [],
        "categories": [skeleton.category()],
    }
    template = _Template(skeleton.points)
    images = faces = 0
    with outputs.file(ANNOTATIONS).open("wb") as file, outputs.scratch() as annotations:
        file.write(json.dumps(head).removesuffix("}").encode() + b',\n"images": [')
        for images, picture in enumerate(pictures, 1):
            with JpegImageFile(folder / IMAGES / picture.name) as written:
                width, height = written.size
            image = {"id": images, "file_name": picture.name, "width": width, "height": height}
            file.write(_list_item(image | picture.origin))
            for annotation in _annotations(picture, (width, height), skeleton, terms):
                faces += 1
                annotations.write(_list_item({"id": faces, "image_id": images} | annotation))
            template.offer(picture.faces)
        file.write(b'\n],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, file)
        file.write(b"\n]}\n")
        outputs.file(LABELS).write_text(json.dumps(skeleton.cvat_labels(template.points), indent=1) + "\n")
    return images, faces


class _Template:
    """Of the faces that go by, the one that is surest and most nearly faces the camera."""

    def __init__(self, points: int) -> None:
        self.points, self._merit = np.zeros((points, 2)), -np.inf

    def offer(self, faces: Landmarks) -> None:
        merits = faces.confidence - np.nan_to_num(abs(faces.yaw) + abs(faces.pitch) + abs(faces.roll)) / 90
        if merits.max() > self._merit:
            self.points, self._merit = faces.points[merits.argmax()], merits.max()


def _list_item(item: dict[str, Any]) -> bytes:
    return (b"\n" if item["id"] == 1 else b",\n") + json.dumps(item, separators=(",", ":")).encode()


def _annotations(
    picture: LabelledPicture, size: tuple[int, int], skeleton: Skeleton, terms: Terms
) -> Iterable[dict[str, Any]]:
    faces, stretch = picture.faces, np.divide(size, picture.size or size)
    for row in range(len(faces)):
        points = ((faces.points[row] + HALF_PIXEL) * stretch).round(DECIMALS)
        flags = _flags(faces, row, skeleton) * ((points >= 0) & (points <= size)).all(axis=1)
        keypoints = [
            number for (x, y), flag in zip(points.tolist(), flags.tolist(), strict=True) for number in (x, y, flag)
        ]
        inside = points.clip(0, size)
        box = np.concatenate([inside.min(axis=0), np.ptp(inside, axis=0)]).round(DECIMALS).tolist()
        about: dict[str, Any] = {name: picture.origin[name] for name in ("video", "frame") if name in picture.origin}
        about |= {"track": int(faces.track[row]), "confidence": round(float(faces.confidence[row]), 3)}
        yield {
            "category_id": 1,
            "iscrowd": 0,
            "segmentation": [],
            "bbox": box,
            "area": round(box[2] * box[3], DECIMALS),
            "num_keypoints": int((flags != OUTSIDE).sum()),
            "keypoints": keypoints,
            "track": about["track"],
            "attributes": {
                **about,
                **({"tracks": " ".join(map(str, picture.tracks))} if picture.tracks else {}),
                "checked": False,
                "terms": " ".join(terms.names),
                "pre_label": stamp_of(keypoints),
            },
        }


def _flags(faces: Landmarks, row: int, skeleton: Skeleton) -> Array:
    flags = np.full(skeleton.points, HIDDEN if faces.source[row] == "interpolated" else VISIBLE)
    hidden = hidden_parts(faces, row)
    for part, members, _ in CONTOURS:
        if part in hidden:
            flags[members] = HIDDEN
    return flags
