"""Reads the picture that a face's points refer to."""

import cv2
import numpy as np

from vidalign.geometry.arrays import Grey, Shape
from vidalign.geometry.frame import stretched
from vidalign.jobs.labels.archives import File, read_file
from vidalign.jobs.labels.fields import Size
from vidalign.training.data.annotations import Annotation


def read_grey(photo: File, as_stored: bool = False) -> Grey | None:
    """Upright as its EXIF tag says, unless `as_stored`."""
    data = np.frombuffer(read_file(photo), np.uint8)
    flags = cv2.IMREAD_GRAYSCALE | (cv2.IMREAD_IGNORE_ORIENTATION if as_stored else 0)
    return cv2.imdecode(data, flags) if len(data) else None


def picture_and_shape(face: Annotation) -> tuple[Grey, Shape]:
    """The shape is in the picture's pixels. A `ValueError` says why the two do not belong together.

    A stated size shows whether the photo has been resized since, and whether the labelling tool obeyed its EXIF turn.
    """
    image = read_grey(face.photo, face.as_stored)
    if image is None:
        raise ValueError(f"{face.photo} is not a readable picture")
    if face.size is None:
        return image, face.shape
    view = image if _has_proportions(image, face.size) else read_grey(face.photo, not face.as_stored)
    if view is None or not _has_proportions(view, face.size):
        change = "turned" if _has_proportions(image.T, face.size) else "cropped, padded or stretched"
        raise ValueError(
            f"its points are for a picture of {face.size.width} x {face.size.height}, but {face.photo} is "
            f"{image.shape[1]} x {image.shape[0]}, so it has been {change}; give the picture that was labelled"
        )
    return view, stretched(face.shape, view.shape[1] / face.size.width, view.shape[0] / face.size.height)


def _has_proportions(image: Grey, size: Size) -> bool:
    """Resizing may round a side by up to a pixel of the smaller picture."""
    height, width = image.shape
    return abs(width * size.height - height * size.width) < max(width, height, *size)
