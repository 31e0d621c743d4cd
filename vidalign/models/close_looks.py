"""Shows the detector a small patch around each of some places, with the face at the size that it sees best."""

import math

import numpy as np

from vidalign.align.tile import cut
from vidalign.detect.detections import Detector, PatchSize, Place, Sighting
from vidalign.detect.light import brightened
from vidalign.geometry.arrays import Grey
from vidalign.geometry.frame import Frame

MAX_DISTANCE, MAX_LOG_RATIO = 0.75, 0.55  # from a place to the face that is taken for it, in box sizes; of their sizes


def close_looks(
    detector: Detector, frame: Frame, places: list[Place], patch: PatchSize, min_score: float
) -> list[Sighting]:
    """The face at each place that has one. The patches are stacked, so that the detector runs once."""
    if not places:
        return []
    patches, tops, lefts = zip(*(_patch(frame, place, patch) for place in places), strict=True)
    # The detector knows a face that is cut off better at a picture's top or left edge than beside black.
    top, left = tops[0], min(lefts)
    found = detector.detect_as_is(np.concatenate(patches)[top:, left:], min_score)
    near: dict[int, list[tuple[float, int, Place, float]]] = {}
    for row, ((x, y, width, height), score) in enumerate(zip(found.boxes.tolist(), found.scores.tolist(), strict=True)):
        number, y = divmod(top + y + height / 2, patch.height)
        way = complex(left + x + width / 2 - (patch.width - 1) / 2, y - (patch.height - 1) / 2) / patch.face
        pixels = math.sqrt(width * height)
        if 0 <= number < len(places) and abs(way) < MAX_DISTANCE and abs(math.log(pixels / patch.face)) < MAX_LOG_RATIO:
            centre, size, roll = places[int(number)]
            place = Place(centre + way * size * roll, size * pixels / patch.face, roll)
            near.setdefault(int(number), []).append((score - abs(way), row, place, pixels))
    best = (max(faces) for faces in near.values())
    return [Sighting(float(found.scores[row]), place, pixels, found, row) for _, row, place, pixels in best]


def _patch(frame: Frame, place: Place, patch: PatchSize) -> tuple[Grey, int, int]:
    """With its first row and column inside the frame. Outside it is black: streaks of the edge would hide the face."""
    step, margin = place.size / patch.face * place.roll, (patch.height - patch.width) // 2
    pixels = cut(frame, step, place.centre, patch.height)[:, margin : margin + patch.width]
    across, down = frame.geometry.width, 1j * frame.geometry.height
    corners = [(corner - place.centre) / step for corner in (0, across, down, across + down)]
    inside = (
        _span([corner.imag for corner in corners], patch.height),
        _span([corner.real for corner in corners], patch.width),
    )
    result = np.zeros(pixels.shape, np.uint8)
    result[inside] = brightened(pixels[inside], frame.full_range)
    return result, inside[0].start, inside[1].start


def _span(offsets: list[float], side: int) -> slice:
    """The pixels of a patch between the least and the greatest offset from its middle, and always that middle."""
    return slice(max(round(min(min(offsets), -4) + side / 2), 0), round(max(max(offsets), 4) + side / 2))
