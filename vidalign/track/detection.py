"""The tracker's two uses of the detector: on a whole frame, and on a small patch around one face."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vidalign.align.cascade import pose_of
from vidalign.align.tile import FACE, cut
from vidalign.arrays import Shape
from vidalign.detect.entry import rough_shapes
from vidalign.frame import Frame, Orientation, shrink
from vidalign.models.model import Model
from vidalign.track.scans import COARSE, FINE, Scan

PATCH = 80  # pixels a side
PATCH_FACE = 35  # pixels that the expected face is wide in it
BOX_OVER_FACE = 1.2  # a detection's size over the face's width
MIN_PATCH_SCORE = 0.1
MIN_SIZE_SHARE = 0.9  # of the smallest wanted face, for a box and for its fit: tiny patterns pass for faces too easily
MIN_SCAN_FACE = 32  # pixels that the smallest face keeps in the picture that a detector is given


class Candidate(NamedTuple):
    """A place where the detector sees a face."""

    score: float
    rough: Shape
    size: float  # of its box
    turns: int = 0  # the quarter turns of the picture in which it was found


def scan(
    model: Model, frame: Frame, smallest: float, min_score: float, known: Sequence[tuple[complex, float]] = ()
) -> list[Candidate]:
    """Faces of any roll, each once in its best turn, the largest first.

    `known` are the centres and widths of faces that are followed already, which are left out.
    """
    frame = _halved(frame, smallest)
    candidates = _detect_turned(model, frame, 0, smallest, min_score)
    for turns in 1, 2, 3:
        candidates += _detect_turned(model, frame, turns, smallest, max(min_score, model.thresholds.min_score_clear))
    taken, kept = list(known), []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        centre, size = complex(candidate.rough.mean()), candidate.size
        if size >= MIN_SIZE_SHARE * smallest and not any(
            abs(centre - other) < 0.5 * width and 0.5 < size / width < 3 for other, width in taken
        ):
            taken.append((centre, size / BOX_OVER_FACE))
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: -candidate.size)


def detect_everywhere(model: Model, frame: Frame, smallest: float, scan: Scan) -> list[Candidate]:
    thresholds = model.thresholds
    frame = _halved(frame, smallest * scan.coarseness)
    # Doubtful places can wait for a fine scan, from which looking back reaches this frame.
    min_score = thresholds.min_score_to_align if scan.coarseness == FINE else thresholds.min_score_clear
    candidates = []
    for turns in scan.usual_turns:
        candidates += _detect_turned(model, frame, turns, smallest * scan.coarseness, min_score)
    if scan.other_coarseness is not None:
        is_upright = any(candidate.score >= thresholds.min_score_clear for candidate in candidates)
        coarseness = max(scan.other_coarseness, COARSE if is_upright else FINE)
        frame = _halved(frame, smallest * coarseness)
        for turns in sorted({1, 2, 3} - set(scan.usual_turns)):
            candidates += _detect_turned(model, frame, turns, smallest * coarseness, thresholds.min_score_clear)
    return _in_order([candidate for candidate in candidates if candidate.size >= MIN_SIZE_SHARE * smallest])


def _halved(frame: Frame, smallest: float) -> Frame:
    """As often as no detector needs more pixels, so that it is done once for all turns."""
    side = min(frame.geometry.width, frame.geometry.height)
    while min(frame.luma.shape) >= max(4, 2 * side * MIN_SCAN_FACE / smallest):
        rows, columns = frame.luma.shape
        luma = shrink(frame.luma, (columns // 2, rows // 2))
        frame = frame._replace(luma=luma, geometry=frame.geometry.resized(luma.shape))
    return frame


def _detect_turned(model: Model, frame: Frame, turns: int, smallest: float, min_score: float) -> list[Candidate]:
    """Faces that are rolled clockwise by about so many quarter turns."""
    geometry, rotation, origin = frame.geometry, 1 + 0j, 0j
    for _ in range(turns):  # Each turns the picture anticlockwise, which brings its top right corner to the origin.
        origin += rotation * (geometry.width - 1)
        rotation *= 1j
        transpose, flip_x, flip_y = geometry.orientation
        orientation = Orientation(not transpose, flip_x=flip_y, flip_y=not flip_x)
        geometry = replace(geometry, orientation=orientation, width=geometry.height, height=geometry.width)
    turned = frame._replace(geometry=geometry.resized(frame.luma.shape)) if turns else frame
    found = model.detector.detect(turned, smallest, min_score)
    if not len(found.scores):
        return []
    shapes = rough_shapes(found, model.entry) * rotation + origin
    return [
        Candidate(float(score), rough, float(size), turns)
        for score, rough, size in zip(found.scores, shapes, found.sizes, strict=True)
    ]


def _in_order(candidates: list[Candidate]) -> list[Candidate]:
    """The largest first. But a face may be seen in several turned pictures, and all but its best view come last."""
    if len({candidate.turns for candidate in candidates}) < 2:
        return sorted(candidates, key=lambda candidate: -candidate.size)
    centres = np.array([candidate.rough.mean() for candidate in candidates])
    scores = np.array([candidate.score for candidate in candidates])
    sizes = np.array([candidate.size for candidate in candidates])
    turns = np.array([candidate.turns for candidate in candidates])
    outdone = [
        ((np.abs(centres - centre) < 0.6 * one.size) & (turns != one.turns) & (scores > one.score)).any()
        for centre, one in zip(centres, candidates, strict=True)
    ]
    return [candidates[index] for index in np.lexsort((-sizes, outdone))]


def detect_near(model: Model, frame: Frame, around: Shape) -> Candidate | None:
    """The face at about this shape's place and size. The patch is turned as the shape is."""
    scale_rotation, shift = pose_of(model.cascade.mean, around)
    scale_rotation *= FACE / PATCH_FACE
    patch, centre = _patch(frame, scale_rotation, shift)
    found = model.detector.detect(patch, 16, MIN_PATCH_SCORE, largest=BOX_OVER_FACE * PATCH_FACE)
    near = []
    for row, ((x, y, width, height), score) in enumerate(zip(found.boxes.tolist(), found.scores.tolist(), strict=True)):
        distance, size = abs(complex(x + width / 2, y + height / 2) - centre) / PATCH_FACE, math.sqrt(width * height)
        if distance < 0.9 and abs(math.log(size / (BOX_OVER_FACE * PATCH_FACE))) < 0.55:
            near.append((score - distance, row, score, size))
    if not near:
        return None
    _, row, score, size = max(near)
    rough = (rough_shapes(found, model.entry)[row] - centre) * scale_rotation + shift
    return Candidate(score, rough, size * abs(scale_rotation))


def _patch(frame: Frame, scale_rotation: complex, shift: complex) -> tuple[Frame, complex]:
    """With the place of `shift` in it. It ends where the frame does: streaks of the edge would hide the face."""
    pixels = cut(frame, scale_rotation, shift, PATCH)
    centre = (PATCH - 1) / 2 * (1 + 1j)
    across, down = frame.geometry.width, 1j * frame.geometry.height
    corners = [(corner - shift) / scale_rotation + centre for corner in (0, across, down, across + down)]
    left, right = _span([corner.real for corner in corners])
    top, bottom = _span([corner.imag for corner in corners])
    return Frame.of(pixels[top:bottom, left:right])._replace(full_range=frame.full_range), centre - complex(left, top)


def _span(places: list[float]) -> tuple[int, int]:
    """The pixels of a patch between the least and the greatest place, and always its middle."""
    return round(min(max(min(places), 0), PATCH / 2 - 4)), round(min(max(max(places), PATCH / 2 + 4), PATCH))
