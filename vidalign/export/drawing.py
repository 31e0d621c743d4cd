"""Draws faces on BGR pictures."""

import colorsys
from collections.abc import Collection, Mapping
from types import MappingProxyType

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, to_points
from vidalign.measures.close_ups import millimetre_of
from vidalign.measures.gaze import IRISES, gaze_directions
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person

# iBUG's lines: the part that each belongs to, its points, and whether it closes.
CONTOURS = (
    ("jaw", slice(0, 17), False),
    ("brow", slice(17, 22), False),
    ("brow", slice(22, 27), False),
    ("nose", slice(27, 31), False),
    ("nose", slice(31, 36), False),
    ("right eye", slice(36, 42), True),
    ("left eye", slice(42, 48), True),
    ("mouth", slice(48, 60), True),
    ("mouth", slice(60, 68), True),
)
VISIBILITY = {"mouth": "mouth_visible", "left eye": "left_eye_visible", "right eye": "right_eye_visible"}
GUESSED = 200, 200, 200  # the colour of points that were not seen
SPEAKING = 255, 255, 255  # and of lips that speak
GAZE = 0, 220, 255  # and of irises, with the lines that show where they look
IRIS_RADIUS, GAZE_LENGTH = 5.5, 110.0  # mm
FRACTION_BITS = 4


def track_colour(track: int) -> tuple[int, ...]:
    """Golden-ratio steps keep the hues of any few tracks far apart."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + 0.618034 * track) % 1, 0.75, 1)
    return round(255 * blue), round(255 * green), round(255 * red)


def hidden_parts(faces: Landmarks, row: int) -> list[str]:
    return [part for part, column in VISIBILITY.items() if getattr(faces, column)[row] < 0.5]


def draw_shape(
    image: Array,
    points: Array,
    colour: tuple[int, ...],
    lines: bool,
    hidden: Collection[str] = (),
    speaks: bool = False,
) -> None:
    """iBUG's contours, with the hidden parts as grey dots; or else all as dots."""
    fine = np.round(points * (1 << FRACTION_BITS)).astype(np.int32)
    width = max(1, round(np.ptp(points, axis=0).max() / 160))
    if not lines:
        _draw_dots(image, fine, colour, width)
        return
    for part, members, closed in CONTOURS:
        if part in hidden:
            _draw_dots(image, fine[members], GUESSED, width)
        else:
            its_colour = SPEAKING if speaks and part == "mouth" else colour
            cv2.polylines(image, [fine[members]], closed, its_colour, width, cv2.LINE_AA, FRACTION_BITS)


def colour_of(track: int, people: Mapping[int, Person]) -> tuple[int, ...]:
    """A person keeps one colour across shots and videos."""
    return track_colour(people[track].id if track in people else track)


def draw_faces(
    image: Array,
    faces: Landmarks,
    stretch: tuple[float, float],
    ibug: bool,
    people: Mapping[int, Person] = MappingProxyType({}),
) -> None:
    """Each face with its id and confidence. The label also says who it is, who speaks, and what was not seen."""
    for row, track in enumerate(faces.track.tolist()):
        points, colour = (faces.points[row] + 0.5) * stretch - 0.5, colour_of(track, people)
        label = f"#{track} {faces.confidence[row]:.2f}"
        if track in people:
            label = f"{people[track].label} {label}"
        if faces.source[row] == "interpolated":
            draw_shape(image, points, GUESSED, lines=False)
            label += " interpolated"
        else:
            hidden, speaks = hidden_parts(faces, row), faces.speaking[row] > 0.5
            draw_shape(image, points, colour, ibug, hidden, speaks)
            _draw_gaze(image, faces, row, points, stretch)
            if speaks:
                label += " speaking"
            if hidden:
                label += f" hidden: {', '.join(hidden)}"
        _draw_label(image, label, points, colour)


def _draw_gaze(image: Array, faces: Landmarks, row: int, points: Array, stretch: tuple[float, float]) -> None:
    """A ring on each iris, and a line from it: none for a look into the camera, and longer as the look turns away."""
    if np.isnan(faces.gaze_yaw[row]):
        return
    rows, fine = slice(row, row + 1), 1 << FRACTION_BITS
    millimetre = abs(millimetre_of(to_points(points)))
    line = GAZE_LENGTH * millimetre * gaze_directions(faces.gaze_yaw[rows], faces.gaze_pitch[rows], faces.roll[rows])
    width = max(1, round(millimetre))
    for x, y in IRISES:
        iris = (np.array([getattr(faces, x)[row], getattr(faces, y)[row]]) + 0.5) * stretch - 0.5
        if not np.isnan(iris).any():
            start, end = (np.round(place * fine).astype(int).tolist() for place in (iris, iris + line[0, :2]))
            cv2.circle(image, start, round(IRIS_RADIUS * millimetre * fine), GAZE, 1, cv2.LINE_AA, FRACTION_BITS)
            cv2.line(image, start, end, GAZE, width, cv2.LINE_AA, FRACTION_BITS)


def _draw_dots(image: Array, fine_points: Array, colour: tuple[int, ...], radius: int) -> None:
    for point in fine_points.tolist():
        cv2.circle(image, point, radius << FRACTION_BITS, colour, -1, cv2.LINE_AA, FRACTION_BITS)


def _draw_label(image: Array, label: str, points: Array, colour: tuple[int, ...]) -> None:
    scale = max(0.4, min(image.shape[:2]) / 1100)
    (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    left, top = points.min(axis=0)
    x = int(max(0, min(left, image.shape[1] - width - 4)))
    y = int(max(height + 4, top - 0.15 * np.ptp(points[:, 1])))
    cv2.rectangle(image, (x, y - height - 4), (x + width + 4, y + 2), colour, -1)
    cv2.putText(image, label, (x + 2, y - 2), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
