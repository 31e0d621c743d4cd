"""What a detector gives, and how its overlapping answers become one."""

from typing import NamedTuple, Protocol

import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame, stretched
from vidalign.kernels.compiled import inner_kernel, lean_kernel
from vidalign.kernels.intrinsics import least, most

SAME_FACE = 0.3  # overlap above which two boxes are one face
NESTED_DISTANCE = 0.25  # of the larger box: a box this near another's centre is its whole head, or a part of its face
MAX_NESTED_RATIO = 3  # of their sizes
MIN_OVERLAP_TO_VOTE = 0.55  # overlap above which a weaker box helps to place the stronger one


class Detections(NamedTuple):
    boxes: Array  # (faces, 4) x, y, width, height
    points: Array  # (faces, 5) complex: eyes, nose tip, mouth corners, left to right in the picture
    scores: Array  # (faces,) 0 to 1

    @staticmethod
    def none() -> "Detections":
        return Detections(np.zeros((0, 4), np.float32), np.zeros((0, 5), np.complex64), np.zeros(0, np.float32))

    @property
    def sizes(self) -> Array:
        """A face's size is the geometric mean of its box's sides."""
        return np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])

    @property
    def centres(self) -> Array:
        return self.boxes[:, 0] + self.boxes[:, 2] / 2 + 1j * (self.boxes[:, 1] + self.boxes[:, 3] / 2)

    def take(self, which: Array | list[int]) -> "Detections":
        return Detections(self.boxes[which], self.points[which], self.scores[which])

    def resized(self, x: float, y: float) -> "Detections":
        if x == y == 1:
            return self
        boxes = self.boxes * np.array([x, y, x, y], np.float32) + np.array([x - 1, y - 1, 0, 0], np.float32) / 2
        return Detections(boxes, stretched(self.points, x, y), self.scores)


class Place(NamedTuple):
    """Where a face's box may be, in square coordinates."""

    centre: complex
    size: float
    roll: complex  # of length 1


class Sighting(NamedTuple):
    """One of the detections in a picture that was cut or shrunk from a frame, and its place in that frame."""

    score: float
    place: Place  # with the roll of that picture
    pixels: float  # its size there
    found: Detections
    row: int


class PatchSize(NamedTuple):
    """In pixels."""

    width: int
    height: int
    face: float  # the size that the expected box has in it


class Detector(Protocol):
    least_pixels: float  # the size at which it still notices a face, if often with a low score
    clear_pixels: float  # the size from which its score counts
    patch: PatchSize  # for a close look
    wide_patch: PatchSize  # with the whole head, which tells a doubtful profile from clutter

    def detect_as_is(self, image: Grey, threshold: float) -> Detections:
        """One pass over a full-range picture, the best first."""
        ...

    def detect(self, frame: Frame, smallest: float, threshold: float, largest: float = np.inf) -> Detections:
        """Faces from about `smallest` to at least `largest` square pixels, in square coordinates, the best first."""
        ...


def merge(parts: list[Detections]) -> Detections:
    """One detection a face, placed by the weighted mean of those that agree with the strongest."""
    if not parts:
        return Detections.none()
    return merge_in_place(Detections(*map(np.concatenate, zip(*parts, strict=True))))


def merge_in_place(found: Detections) -> Detections:
    """The same for one part, whose arrays it spoils."""
    if len(found.scores) < 2:
        return found
    waiting = (-found.scores).argsort(kind="stable")
    return found.take(waiting[: _merge(found.boxes, found.points.view(np.float32), found.scores, waiting)])


@lean_kernel
def _merge(boxes: Array, points: Array, scores: Array, waiting: Array) -> int:
    """Each face's mean replaces its strongest detection, and those end up at the start of `waiting`."""
    faces, stop = 0, len(waiting)
    while faces < stop:
        best = waiting[faces]
        x, y, width, height = boxes[best, 0], boxes[best, 1], boxes[best, 2], boxes[best, 3]
        area, votes = width * height, scores[best] * scores[best]
        faces += 1
        kept = faces
        for place in range(faces, stop):
            other = waiting[place]
            left, top, its_width, its_height = boxes[other, 0], boxes[other, 1], boxes[other, 2], boxes[other, 3]
            its_area = its_width * its_height
            shared = _shared_length(x, width, left, its_width) * _shared_length(y, height, top, its_height)
            overlap = shared / (area + its_area - shared)
            if overlap > MIN_OVERLAP_TO_VOTE:
                votes += scores[other] * scores[other]
                share = scores[other] * scores[other] / votes
                for column in range(4):
                    boxes[best, column] += share * (boxes[other, column] - boxes[best, column])
                for column in range(points.shape[1]):
                    points[best, column] += share * (points[other, column] - points[best, column])
            across, down = left - x + (its_width - width) / 2, top - y + (its_height - height) / 2
            is_nested = across * across + down * down < NESTED_DISTANCE**2 * most(area, its_area)
            is_alike = area < MAX_NESTED_RATIO**2 * its_area and its_area < MAX_NESTED_RATIO**2 * area
            if overlap <= SAME_FACE and not (is_nested and is_alike):
                waiting[kept] = other
                kept += 1
        stop = kept
    return faces


@inner_kernel
def _shared_length(start: float, length: float, other_start: float, other_length: float) -> float:
    return most(0.0, least(start + length, other_start + other_length) - most(start, other_start))
