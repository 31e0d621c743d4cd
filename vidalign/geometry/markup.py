"""What the points of a shape mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vidalign.geometry.arrays import Array, Shapes, face_size

MIN_EYE_DISTANCE = 0.1  # of the face's size; in a full profile the eyes coincide, and no error could be stated by them


@dataclass(frozen=True)
class Markup:
    mirror: tuple[int, ...]  # the point that each point becomes in a mirrored picture
    eye_corners: tuple[int, int]  # the two outer corners, whose distance is the unit of error
    eyes: tuple[tuple[int, ...], ...] = ()  # each eye's points, whose mean stands for the pupil; empty if unknown

    def __post_init__(self) -> None:
        in_order = list(range(self.points))
        if sorted(self.mirror) != in_order or [self.mirror[point] for point in self.mirror] != in_order:
            raise ValueError(f"the mirror map must pair up the points 0 to {self.points - 1}, each exactly once")
        named = [*self.eye_corners, *(point for eye in self.eyes for point in eye)]
        if len(set(self.eye_corners)) != 2 or len(self.eyes) not in (0, 2) or not set(named) <= set(self.mirror):
            raise ValueError(f"there must be two eye corners, and eye points, among the points 0 to {self.points - 1}")

    @staticmethod
    def of(fields: dict[str, Any]) -> "Markup":
        """From its fields as JSON holds them."""
        first, second = fields["eye_corners"]
        return Markup(tuple(fields["mirror"]), (first, second), tuple(map(tuple, fields["eyes"])))

    @property
    def points(self) -> int:
        return len(self.mirror)

    @property
    def is_ibug(self) -> bool:
        return self.mirror == IBUG.mirror

    def mirrored(self, shapes: Shapes) -> Shapes:
        """Shapes reflected about x = 0, their points renamed to match."""
        return np.ascontiguousarray(-shapes[..., list(self.mirror)].conj())

    def eye_distance(self, shapes: Shapes) -> Array:
        first, second = (shapes[..., corner] for corner in self.eye_corners)
        return np.maximum(np.abs(first - second), MIN_EYE_DISTANCE * face_size(shapes))

    def pupil_distance(self, shapes: Shapes) -> Array:
        first, second = (shapes[..., list(eye)].mean(axis=-1) for eye in self.eyes)
        return np.maximum(np.abs(first - second), MIN_EYE_DISTANCE * face_size(shapes))

    def error(self, shapes: Shapes, truth: Shapes) -> Array:
        """Mean point distance, in percent of the true distance between the outer eye corners."""
        return 100 * np.abs(shapes - truth).mean(axis=-1) / self.eye_distance(truth)


def _mirror_of_runs(points: int, *runs: tuple[int, int, int]) -> tuple[int, ...]:
    """Each run (a, b, count) swaps a with b, a + 1 with b - 1, and so on."""
    mirror = list(range(points))
    for first, last, count in runs:
        for step in range(count):
            mirror[first + step], mirror[last - step] = last - step, first + step
    return tuple(mirror)


IBUG = Markup(
    mirror=_mirror_of_runs(
        68, (0, 16, 8), (17, 26, 5), (31, 35, 2), (36, 45, 4), (40, 47, 2), (48, 54, 3), (55, 59, 2), (60, 64, 2),
        (65, 67, 1),
    ),
    eye_corners=(36, 45),
    eyes=(tuple(range(36, 42)), tuple(range(42, 48))),
)  # fmt: skip
WFLW = Markup(
    mirror=_mirror_of_runs(
        98, (0, 32, 16), (33, 46, 5), (38, 50, 4), (55, 59, 2), (60, 72, 5), (65, 75, 3), (76, 82, 3), (83, 87, 2),
        (88, 92, 2), (93, 95, 1), (96, 97, 1),
    ),
    eye_corners=(60, 72),
    eyes=(tuple(range(60, 68)), tuple(range(68, 76))),
)  # fmt: skip
KNOWN = {68: IBUG, 98: WFLW}


# Where the five points lie on ArcFace's template of 112 pixels.
ARCFACE = np.array([38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j])


def five_points(shapes: Shapes) -> Shapes:
    """Eye centres, nose tip and mouth corners of iBUG shapes, left to right as the picture shows them."""
    eyes = [shapes[..., list(eye)].mean(axis=-1) for eye in IBUG.eyes]
    return np.stack([*eyes, shapes[..., 30], shapes[..., 48], shapes[..., 54]], axis=-1)
