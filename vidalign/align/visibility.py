"""What hides a part of an iBUG face besides a cover: the head itself, and the frame's edge."""

import math

from vidalign.geometry.arrays import Array, Shape
from vidalign.kernels.compiled import inner_kernel, lean_kernel
from vidalign.kernels.intrinsics import most

PARTS = (48, 68), (42, 48), (36, 42)  # the points of the mouth, the person's left eye and their right eye


@lean_kernel
def facing(asymmetry: float, far_eye: Array) -> float:
    """The probability that the eye on the picture's right has not turned away."""
    return 1 / (1 + math.exp((asymmetry - far_eye[0]) / far_eye[1]))


@inner_kernel
def _share_inside(points: Shape, to_stored: Array, rows: int, columns: int) -> float:
    inside = 0
    for point in points:
        x = to_stored[0, 0] * point.real + to_stored[0, 1] * point.imag + to_stored[0, 2]
        y = to_stored[1, 0] * point.real + to_stored[1, 1] * point.imag + to_stored[1, 2]
        if -0.5 <= x <= columns - 0.5 and -0.5 <= y <= rows - 0.5:
            inside += 1
    return inside / most(1, len(points))


@lean_kernel
def shares_inside(shape: Shape, to_stored: Array, rows: int, columns: int) -> tuple[float, float, float]:
    """Of each part's points, the share that lies in a luma plane of this size."""
    mouth, left_eye, right_eye = PARTS
    return (
        _share_inside(shape[mouth[0] : mouth[1]], to_stored, rows, columns),
        _share_inside(shape[left_eye[0] : left_eye[1]], to_stored, rows, columns),
        _share_inside(shape[right_eye[0] : right_eye[1]], to_stored, rows, columns),
    )
