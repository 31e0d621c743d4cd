"""How faces are shown. Overlays and the report paint that on BGR pictures here, and the review page on its canvas."""

from collections.abc import Callable, Collection, Iterator, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, to_points
from vidalign.measures.close_ups import millimetre_of
from vidalign.measures.gaze import IRISES, gaze_directions
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person

Colour = tuple[int, ...]  # blue, green and red

# iBUG's lines: the part that each belongs to, its points, and whether it closes.
CONTOURS = (
    ("jaw", slice(0, 17), False),
    ("right brow", slice(17, 22), False),
    ("left brow", slice(22, 27), False),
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
# Each looks as unlike the others, and the three colours above, as a bright colour can.
PALETTE: list[Colour] = [
    tuple(bytes.fromhex(rgb)[::-1])
    for rgb in "44ee55 3388ff ff5544 ee00dd 00ffee dd8811 ff99bb 00ccff bb99ff eeffbb ffbb99 ff1177".split()  # noqa: SIM905
]


class Stroke(NamedTuple):
    members: slice  # of a shape's points
    style: Literal["dots", "open", "closed"]
    colour: Colour


class Gaze(NamedTuple):
    """A ring on an iris, and a line from it: none for a look into the camera, and longer as the look turns away."""

    iris: Array
    end: Array
    radius: float


class Figure(NamedTuple):
    """One face as it is shown, in square pixels."""

    points: Array
    colour: Colour
    label: str
    strokes: list[Stroke]
    gazes: list[Gaze]


def track_colour(number: int) -> Colour:
    return PALETTE[number % len(PALETTE)]


def track_colours(people: Mapping[int, Person]) -> Callable[[int], Colour]:
    """The colour of each track of a video. While there are enough, no two of its people share one.

    A person has the same colour in every video, unless an earlier one there has it. Other tracks get those left over.
    """
    ids = sorted({person.id for person in people.values()})
    first_with = {track_colour(person): person for person in reversed(ids)}
    free = [colour for colour in PALETTE if colour not in first_with]
    of_person = {person: track_colour(person) for person in ids}
    for person in ids:
        if free and person not in first_with.values():
            of_person[person] = free.pop(0)
    others = free or PALETTE
    return lambda track: of_person[people[track].id] if track in people else others[track % len(others)]


def css_colour(colour: Colour) -> str:
    return "#" + bytes(colour[::-1]).hex()


def hidden_parts(faces: Landmarks, row: int) -> list[str]:
    return [part for part, column in VISIBILITY.items() if getattr(faces, column)[row] < 0.5]


def figures_of(
    faces: Landmarks, stretch: tuple[float, float], ibug: bool, people: Mapping[int, Person]
) -> Iterator[Figure]:
    """Each face with its id and confidence. The label also says who it is, who speaks, and what was not seen."""
    colour_of = track_colours(people)
    for row, track in enumerate(faces.track.tolist()):
        points, colour = (faces.points[row] + 0.5) * stretch - 0.5, colour_of(track)
        words = [people[track].label] if track in people else []
        words.append(f"#{track} {faces.confidence[row]:.2f}")
        if faces.source[row] in ("interpolated", "corrected"):
            words.append(faces.source[row])
        if faces.source[row] == "interpolated":
            yield Figure(points, colour, " ".join(words), _strokes(len(points), GUESSED, lines=False), [])
            continue
        hidden, speaks = hidden_parts(faces, row), faces.speaking[row] > 0.5
        if speaks:
            words.append("speaking")
        if hidden:
            words.append(f"hidden: {', '.join(hidden)}")
        strokes = _strokes(len(points), colour, ibug, hidden, speaks)
        yield Figure(points, colour, " ".join(words), strokes, _gazes(faces, row, points, stretch))


def _strokes(
    points: int, colour: Colour, lines: bool, hidden: Collection[str] = (), speaks: bool = False
) -> list[Stroke]:
    """iBUG's contours, with the hidden parts as grey dots; or else all as dots."""
    if not lines:
        return [Stroke(slice(0, points), "dots", colour)]
    return [
        Stroke(members, "dots", GUESSED)
        if part in hidden
        else Stroke(members, "closed" if closed else "open", SPEAKING if speaks and part == "mouth" else colour)
        for part, members, closed in CONTOURS
    ]


def _gazes(faces: Landmarks, row: int, points: Array, stretch: tuple[float, float]) -> list[Gaze]:
    if np.isnan(faces.gaze_yaw[row]):
        return []
    rows, millimetre = slice(row, row + 1), float(abs(millimetre_of(to_points(points))))
    line = GAZE_LENGTH * millimetre * gaze_directions(faces.gaze_yaw[rows], faces.gaze_pitch[rows], faces.roll[rows])
    irises = [(np.array([getattr(faces, x)[row], getattr(faces, y)[row]]) + 0.5) * stretch - 0.5 for x, y in IRISES]
    return [Gaze(iris, iris + line[0, :2], IRIS_RADIUS * millimetre) for iris in irises if not np.isnan(iris).any()]


def draw_faces(
    image: Array,
    faces: Landmarks,
    stretch: tuple[float, float],
    ibug: bool,
    people: Mapping[int, Person] = MappingProxyType({}),
) -> None:
    for figure in figures_of(faces, stretch, ibug, people):
        _draw_strokes(image, figure.points, figure.strokes)
        for iris, end, radius in figure.gazes:
            start, width = _fine(iris), max(1, round(radius / IRIS_RADIUS))
            cv2.circle(image, start, round(radius * (1 << FRACTION_BITS)), GAZE, 1, cv2.LINE_AA, FRACTION_BITS)
            cv2.line(image, start, _fine(end), GAZE, width, cv2.LINE_AA, FRACTION_BITS)
        _draw_label(image, figure.label, figure.points, figure.colour)


def draw_shape(
    image: Array, points: Array, colour: Colour, lines: bool, hidden: Collection[str] = (), speaks: bool = False
) -> None:
    _draw_strokes(image, points, _strokes(len(points), colour, lines, hidden, speaks))


def _draw_strokes(image: Array, points: Array, strokes: list[Stroke]) -> None:
    fine, width = _fine(points), max(1, round(np.ptp(points, axis=0).max() / 160))
    for members, style, colour in strokes:
        if style == "dots":
            for point in fine[members]:
                cv2.circle(image, point, width << FRACTION_BITS, colour, -1, cv2.LINE_AA, FRACTION_BITS)
        else:
            cv2.polylines(image, [fine[members]], style == "closed", colour, width, cv2.LINE_AA, FRACTION_BITS)


def _fine(points: Array) -> Array:
    return np.round(points * (1 << FRACTION_BITS)).astype(np.int32)


def _draw_label(image: Array, label: str, points: Array, colour: Colour) -> None:
    scale = max(0.4, min(image.shape[:2]) / 1100)
    (width, height), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    left, top = points.min(axis=0)
    x = int(max(0, min(left, image.shape[1] - width - 4)))
    y = int(max(height + 4, top - 0.15 * np.ptp(points[:, 1])))
    cv2.rectangle(image, (x, y - height - 4), (x + width + 4, y + 2), colour, -1)
    cv2.putText(image, label, (x + 2, y - 2), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
