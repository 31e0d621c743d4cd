"""Closes the eyes of annotated faces. Photo collections hold almost no blinks or winks, and video is full of them."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, to_points
from vidalign.geometry.markup import IBUG
from vidalign.measures.openness import gaps_over_widths
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.data.occluders import blend

WEIGHT = 0.2  # of a copy, against its original
MOST_COPIES = 20_000  # of more faces, only some are copied, and those copies weigh more
WINKS = 0.7  # share of the copies that close one eye only; were it always both, a model would read each from the other
SHUT = 0.11  # gap over width, under which a labelled eye counts as shut
CLOSING_GAPS = 0.03, 0.16  # up to which a label is closed wholly, and from which it is left as it is
MIN_EYE_WIDTH = 14  # pixels, for an eye that is pasted on others
RIGHT_EYE, LEFT_EYE = (list(eye) for eye in IBUG.eyes)


def with_blinks(faces: FaceSet) -> FaceSet:
    """The faces, and copies with one or both eyes closed. Only iBUG shapes say where the lids are."""
    if not faces.markup.is_ibug:
        return faces
    rng, donors, copies = np.random.default_rng(0), _with_a_shut_right_eye(faces), []
    step = 1 + len(faces) // MOST_COPIES
    for face in faces.faces[::step]:
        eyes = [IBUG.eyes[rng.integers(2)]] if rng.random() < WINKS else IBUG.eyes
        if donors and rng.random() < 0.5:
            closed = with_pasted_eyes(face, donors[rng.integers(len(donors))], eyes)
        else:
            closed = with_closed_eyes(face, min(0.95, rng.uniform(0.5, 1.5)), eyes)
        copies.append(closed._replace(weight=face.weight * WEIGHT * step**0.7))
    return replace(faces, faces=faces.faces + copies)


def with_lids_together(face: LabelledFace) -> LabelledFace:
    """Labels leave a gap in a shut eye, a model's above all. The narrower a gap is, the more of it is closed."""
    shape = face.shape.copy()
    for eye, gap in zip((LEFT_EYE, RIGHT_EYE), gaps_over_widths(shape[None])[0], strict=False):
        upper, lower = eye[1:3], eye[:3:-1]
        shape[upper] += np.interp(gap, CLOSING_GAPS, (1, 0)) * (shape[lower] - shape[upper])
    return face._replace(shape=shape)


def _with_a_shut_right_eye(faces: FaceSet) -> list[LabelledFace]:
    """Faces, or their mirror images, in which that eye is shut, large and lit."""
    donors = []
    for face, (left_gap, right_gap, _) in zip(faces.faces, gaps_over_widths(faces.shapes), strict=True):
        if right_gap < SHUT:
            donors.append(face)
        if left_gap < SHUT:
            donors.append(face.mirrored(IBUG))

    def is_clear(face: LabelledFace) -> bool:
        width, centre = abs(face.shape[39] - face.shape[36]), complex(face.shape[RIGHT_EYE].mean())
        if width < max(MIN_EYE_WIDTH, 0.15 * abs(face.shape[8] - face.shape[27])):
            return False
        return bool(cv2.getRectSubPix(face.image, (int(width), int(width)), (centre.real, centre.imag)).mean() > 60)

    return [face for face in donors if is_clear(face)]


def _is_turned_away(face: LabelledFace, eye: Sequence[int]) -> bool:
    return bool(abs(face.shape[eye[3]] - face.shape[eye[0]]) < max(2, 0.1 * abs(face.shape[8] - face.shape[27])))


def with_pasted_eyes(face: LabelledFace, donor: LabelledFace, eyes: Sequence[Sequence[int]]) -> LabelledFace:
    """Put the donor's right eye, in the face's own tone, in place of each of `eyes`."""
    image, shape = face.image.copy(), face.shape.copy()
    rows, columns = np.indices(image.shape, np.float32)
    donor_axis = donor.shape[39] - donor.shape[36]
    donor_points = (donor.shape[RIGHT_EYE] - donor.shape[36]) / donor_axis
    for eye in eyes:
        if _is_turned_away(face, eye):
            continue
        # Eye coordinates run from 0 at the outer corner to 1 at the inner one, and y points down in either eye.
        is_left = list(eye) == LEFT_EYE
        points = [IBUG.mirror[point] for point in RIGHT_EYE] if is_left else RIGHT_EYE
        outer, axis = shape[points[0]], shape[points[3]] - shape[points[0]]
        local = (columns + 1j * rows - outer) / axis
        local = local.conj() if is_left else local
        alpha = ((1 - np.hypot((local.real - 0.5) / 0.85, (local.imag + 0.05) / 0.55)) / 0.35).clip(0, 1)
        source = (donor.shape[36] + donor_axis * local).astype(np.complex64)
        pasted = cv2.remap(
            donor.image, source.real.copy(), source.imag.copy(), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        blend(image, _in_the_tone_of(image, pasted, rim=alpha * (1 - alpha)), alpha)
        shape[points] = outer + axis * (donor_points.conj() if is_left else donor_points)
    return face._replace(image=image, shape=shape)


def _in_the_tone_of(image: Array, pasted: Array, rim: Array) -> Array:
    return pasted * np.float32(((image * rim).sum() + 1) / ((pasted * rim).sum() + 1))


def with_closed_eyes(face: LabelledFace, closure: float, eyes: Sequence[Sequence[int]] = IBUG.eyes) -> LabelledFace:
    """Draw the upper lids of an iBUG face down by this share of the gap, stretching the skin above them."""
    rows, columns = np.indices(face.image.shape, np.float32)
    source, shape = to_points(np.stack([columns, rows], axis=-1)), face.shape.copy()
    for eye in eyes:
        if _is_turned_away(face, eye):
            continue
        points = face.shape[list(eye)]
        axis = points[3] - points[0]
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
