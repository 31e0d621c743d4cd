"""Draws faces on a picture that the caller holds."""

import cv2
import numpy as np

from vidalign.arguments import check_argument
from vidalign.errors import UsageError
from vidalign.export import drawing
from vidalign.geometry.arrays import Array
from vidalign.jobs.images import Face, checked_pixels
from vidalign.jobs.in_process import FrameFaces
from vidalign.measures import COLUMNS
from vidalign.store.arrays import Landmarks


def draw_faces(image: Array, faces: list[Face] | Face | FrameFaces | Landmarks) -> Array:
    """An RGB copy of a picture that `align_image` would take, with these faces drawn as `render` draws them."""
    check_argument("faces", faces, list | Face | FrameFaces | Landmarks)
    pixels = checked_pixels(image)
    drawn = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)
    if isinstance(faces, FrameFaces):
        faces = faces.faces
    if isinstance(faces, Face):
        faces = [faces]
    if len(faces):
        rows = faces if isinstance(faces, Landmarks) else _as_rows(faces)
        if len(np.unique(rows.frame)) > 1:
            raise UsageError("these faces are of several frames; pick one, as in faces[faces.frame == 10]")
        drawing.draw_faces(drawn, rows, (1.0, 1.0), ibug=not np.isnan(rows.yaw).all())
    return cv2.cvtColor(drawn, cv2.COLOR_BGR2RGB)


def _as_rows(faces: list[Face]) -> Landmarks:
    for face in faces:
        check_argument("each face", face, Face)
    unknown = {column.name: np.full(len(faces), np.nan) for column in COLUMNS}
    known = {name: np.array([getattr(face, name) for face in faces]) for name in vars(faces[0])}
    numbers = np.arange(len(faces))
    return Landmarks(frame=numbers * 0, track=numbers, source=np.full(len(faces), "detected"), **unknown | known)
