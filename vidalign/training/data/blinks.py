"""Closes the eyes of annotated faces. Photo collections hold almost no blinks, and video is full of them."""

import cv2
import numpy as np

from vidalign.arrays import to_points
from vidalign.markup import IBUG
from vidalign.training.data.faces import Face, FaceSet

EVERY = 3  # one face in this many gets a blinking copy
WEIGHT = 0.33


def with_blinks(faces: FaceSet) -> FaceSet:
    """The faces, and copies of some with their eyes half or fully closed. Only iBUG shapes say where the lids are."""
    if not faces.markup.is_ibug:
        return faces
    closures = np.random.default_rng(0).uniform(0.5, 1.3, len(faces)).clip(max=0.95)
    closed = [with_closed_eyes(face, closure) for face, closure in zip(faces.faces[::EVERY], closures, strict=False)]
    return FaceSet(faces.faces + [face._replace(weight=face.weight * WEIGHT) for face in closed], faces.markup)


def with_closed_eyes(face: Face, closure: float) -> Face:
    """Draw the upper lids of an iBUG face down by this share of the gap, stretching the skin above them."""
    rows, columns = np.indices(face.image.shape, np.float32)
    source, shape = to_points(np.stack([columns, rows], axis=-1)), face.shape.copy()
    for eye in IBUG.eyes:
        points = face.shape[list(eye)]
        axis = points[3] - points[0]
        if abs(axis) < 2:  # The far eye of a profile.
            continue
        local, grid = (points - points[0]) / axis, (source - points[0]) / axis
        near = (grid.real > 0) & (grid.real < 1) & (np.abs(grid.imag) < 1)
        x, y = grid.real[near], grid.imag[near]
        upper = np.interp(x, np.sort(local.real[:4]), local.imag[:4])
        lower = np.maximum(upper, np.interp(x, np.sort(local.real[[0, 5, 4, 3]]), local.imag[[0, 5, 4, 3]]))
        lid = upper + closure * (lower - upper)
        lashes, top = 0.07, upper - 0.4
        # The lashes move whole, the skin above them stretches, and what is left of the eye is squeezed below them.
        skin = top + (y - top) * (upper - lashes - top) / (lid - lashes - top)
        eyeball = upper + (y - lid) / max(1 - closure, 1e-3)
        moved = np.select([y < top, y < lid - lashes, y < lid, y < lower], [y, skin, y - lid + upper, eyeball], y)
        source[near] = points[0] + axis * (x + 1j * moved)
        shape[[eye[1], eye[2]]] += closure * (points[[5, 4]] - points[[1, 2]])
    image = cv2.remap(face.image, source.real.copy(), source.imag.copy(), cv2.INTER_LINEAR)
    return face._replace(image=image, shape=shape)
