"""What happened to a pre-label in a labelling tool, from whatever the tool has kept.

A face's attributes say it best. Without them there is the export itself, and the notice in each of its pictures.
"""

import io
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from vidalign.geometry.arrays import Array, Shape
from vidalign.jobs.labels.archives import File, read_file
from vidalign.jobs.labels.coco import CocoFace, read_keypoints
from vidalign.models import pre_labels


class ReturnedFace(NamedTuple):
    shape: Shape  # in pixel centres
    is_unchecked: bool
    terms: frozenset[str]
    is_inexact: bool  # a person moved some of its points in CVAT, and it is not known which


def exported_faces(file: File, images: Path | None) -> dict[str, list[CocoFace]]:
    """By picture, the untouched pre-labels of the export that `images` or the annotation file lies in."""
    folders = [] if images is None else [images.absolute(), *images.absolute().parents[:2]]
    folders += file.absolute().parents[:2] if isinstance(file, Path) else ()
    faces = defaultdict(list)
    for export in {folder / pre_labels.ANNOTATIONS for folder in folders}:
        # Any other file there is none of ours, or is refused when it is read as data.
        with suppress(OSError, KeyError, ValueError, TypeError, AttributeError, RecursionError):
            for face in read_keypoints(export).faces:
                if _is_as_stamped(face, face.stamp):
                    faces[face.picture].append(face)
    return faces


def notice_in(photo: File) -> str:
    """A JPEG file's comment."""
    with (
        suppress(OSError, SyntaxError),
        JpegImageFile(photo if isinstance(photo, Path) else io.BytesIO(read_file(photo))) as picture,
    ):
        return picture.info.get("comment", b"").decode(errors="replace")
    return ""


def returned_face(face: CocoFace, exported: list[CocoFace], notices: list[str]) -> ReturnedFace:
    """`exported` are the pre-labels of its picture, and `notices` are those of its file and of its picture."""
    candidates = [other for other in exported if len(other.keypoints) == len(face.keypoints)]
    candidates = [other for other in candidates if face.stamp in ("", other.stamp)]
    pre_label = min(candidates, key=lambda other: np.median(_distances(face, other)), default=None)
    stamp = face.stamp if pre_label is None else pre_label.stamp
    is_untouched = _is_as_stamped(face, stamp)

    is_from_corner: bool | Array
    is_inexact = False
    if not stamp.startswith(pre_labels.CENTRE_STAMP):
        is_stated = stamp.startswith(pre_labels.CORNER_STAMP) or pre_labels.CORNER_NOTICE in " ".join(notices)
        is_from_corner = is_stated or face.is_from_cvat
    elif is_untouched or not face.is_from_cvat:
        is_from_corner = False
    elif pre_label is not None:  # Only the points that a person has moved are CVAT's.
        is_from_corner = _distances(face, pre_label) > 0.5 * 10**-pre_labels.DECIMALS
    else:  # Most points of a corrected face stay where they were.
        is_from_corner, is_inexact = False, True

    shape = face.shape - np.where(is_from_corner, pre_labels.HALF_PIXEL * (1 + 1j), 0)
    terms = face.terms.union(*(other.terms for other in exported), *map(pre_labels.terms_in_notice, notices))
    return ReturnedFace(shape.astype(np.complex64), is_untouched and not face.is_ticked, terms, is_inexact)


def _is_as_stamped(face: CocoFace, stamp: str) -> bool:
    return stamp.endswith(pre_labels.keypoints_checksum(face.keypoints))


def _distances(face: CocoFace, other: CocoFace) -> Array:
    return np.hypot(*(face.keypoints - other.keypoints)[:, :2].T)
