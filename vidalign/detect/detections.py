"""What a detector gives, and how its overlapping answers become one."""

from typing import NamedTuple, Protocol

import numpy as np

from vidalign.arrays import Array, overlaps
from vidalign.frame import Frame, stretched

SAME_FACE = 0.3  # overlap above which two boxes are one face
NESTED_DISTANCE = 0.25  # of the larger box: a box this near another's centre is its whole head, or a part of its face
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
        boxes = self.boxes * np.array([x, y, x, y], np.float32) + np.array([x - 1, y - 1, 0, 0], np.float32) / 2
        return Detections(boxes, stretched(self.points, x, y), self.scores)


class Detector(Protocol):
    def detect(self, frame: Frame, smallest: float, threshold: float, largest: float = np.inf) -> Detections:
        """Faces from about `smallest` to at least `largest` square pixels, in square coordinates, the best first."""
        ...


def merge(parts: list[Detections]) -> Detections:
    """One detection a face, placed by the weighted mean of those that agree with the strongest."""
    found = Detections(*map(np.concatenate, zip(Detections.none(), *parts, strict=True)))
    (boxes, points, scores), centres, sizes = found, found.centres, found.sizes
    waiting = np.argsort(-scores, kind="stable")
    merged = []
    while len(waiting):
        overlap = overlaps(boxes[waiting[:1]], boxes[waiting])[0]
        overlap[0] = 1
        voters = waiting[overlap > MIN_OVERLAP_TO_VOTE]
        weights = scores[voters] ** 2 / (scores[voters] ** 2).sum()
        merged.append((weights @ boxes[voters], weights @ points[voters], scores[waiting[0]]))
        distances = np.abs(centres[waiting] - centres[waiting[0]])
        nested = distances < NESTED_DISTANCE * np.maximum(sizes[waiting], sizes[waiting[0]])
        alike = np.abs(np.log(sizes[waiting] / sizes[waiting[0]])) < np.log(3)
        waiting = waiting[(overlap <= SAME_FACE) & ~(nested & alike)]
    return Detections(*map(np.array, zip(*merged, strict=True))) if merged else Detections.none()
