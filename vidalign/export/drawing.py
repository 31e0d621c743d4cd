"""Draws faces on BGR pictures."""

import colorsys

import cv2
import numpy as np

from vidalign.arrays import Array

# iBUG's lines, each from its first point to its last, and whether it closes.
CONTOURS = (
    (0, 16, False), (17, 21, False), (22, 26, False), (27, 30, False), (31, 35, False), (36, 41, True), (42, 47, True),
    (48, 59, True), (60, 67, True),
)  # fmt: skip
FRACTION_BITS = 4


def track_colour(track: int) -> tuple[int, ...]:
    """Golden-ratio steps keep the hues of any few tracks far apart."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb((0.33 + 0.618034 * track) % 1, 0.75, 1)[::-1])


def draw_shape(image: Array, points: Array, colour: tuple[int, ...], lines: bool) -> None:
    """iBUG's contours, or else dots."""
    fine = np.round(points * (1 << FRACTION_BITS)).astype(np.int32)
    width = max(1, round(np.ptp(points, axis=0).max() / 160))
    if lines:
        for first, last, closed in CONTOURS:
            cv2.polylines(image, [fine[first : last + 1]], closed, colour, width, cv2.LINE_AA, FRACTION_BITS)
    else:
        for point in fine.tolist():
            cv2.circle(image, point, width << FRACTION_BITS, colour, -1, cv2.LINE_AA, FRACTION_BITS)


def draw_face(image: Array, points: Array, track: int, confidence: float, interpolated: bool, ibug: bool) -> None:
    """An interpolated face is grey dots, and its label says so."""
    colour = track_colour(track)
    draw_shape(image, points, (200, 200, 200) if interpolated else colour, ibug and not interpolated)
    label = f"#{track} {confidence:.2f}" + " interpolated" * interpolated
    scale = max(0.4, min(image.shape[:2]) / 1100)
    (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    left, top = points.min(axis=0)
    x, y = int(max(0, min(left, image.shape[1] - width - 4))), int(max(height + 4, top - 0.15 * np.ptp(points[:, 1])))
    cv2.rectangle(image, (x, y - height - 4), (x + width + 4, y + 2), colour, -1)
    cv2.putText(image, label, (x + 2, y - 2), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
