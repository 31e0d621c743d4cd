"""Runs a detector over a picture at every scale, upright or turned by quarters."""

import math
from typing import NamedTuple

import numpy as np

from vidalign.detect.detections import Detector, Place, Sighting
from vidalign.detect.light import brightened
from vidalign.geometry.arrays import Grey
from vidalign.geometry.frame import Frame, shrink

LAST_LEVEL_SIDE = 40  # pixels; a face that is half as large again as this picture is still found
MOST_SHARED_PIXELS = 12_000  # a larger picture goes alone: beside it, the others would leave much of a sheet empty
GAP = 8  # black pixels between the levels of a sheet


class Level(NamedTuple):
    left: int  # on its sheet
    top: int
    image: Grey


class Sheet(NamedTuple):
    """Levels in one picture, since each call of a detector has a fixed cost."""

    pixels: Grey
    levels: list[Level]


def pyramid_of(frame: Frame, scale: float) -> list[Grey]:
    """At least two pictures, each half as large as the one before. The first has `scale` pixels to a square pixel."""
    images = [brightened(frame.upright(scale), frame.full_range)]
    while len(images) < 2 or min(images[-1].shape) > LAST_LEVEL_SIDE:
        images.append(shrink(images[-1], tuple(max(1, side // 2) for side in images[-1].shape[::-1])))
    return images


def search(detector: Detector, frame: Frame, pyramid: list[Grey], turns: int, min_score: float) -> list[Sighting]:
    """Faces that are rolled clockwise by about so many quarter turns."""
    alone = sum(image.size > MOST_SHARED_PIXELS for image in pyramid)
    parts = [[image] for image in pyramid[:alone]] + [pyramid[alone:]]
    return [
        seen for part in parts if part for seen in _search_sheet(detector, frame, _sheet_of(part), turns, min_score)
    ]


def _sheet_of(images: list[Grey]) -> Sheet:
    """The first, and the others in a row along its shorter side."""
    levels, (height, width), along = [Level(0, 0, images[0])], images[0].shape, 0
    for image in images[1:]:
        levels.append(Level(width + GAP, along, image) if width > height else Level(along, height + GAP, image))
        along += min(image.shape) + GAP
    height = max(level.top + level.image.shape[0] for level in levels)
    pixels = np.zeros((height, max(level.left + level.image.shape[1] for level in levels)), np.uint8)
    for left, top, image in levels:
        pixels[top : top + image.shape[0], left : left + image.shape[1]] = image
    return Sheet(pixels, levels)


def _search_sheet(detector: Detector, frame: Frame, sheet: Sheet, turns: int, min_score: float) -> list[Sighting]:
    turned = np.rot90(sheet.pixels, turns) if turns else sheet.pixels
    found, roll, sightings = detector.detect_as_is(turned, min_score), 1j**turns, []
    middle, sheet_middle = (complex(pixels.shape[1], pixels.shape[0]) / 2 for pixels in (turned, sheet.pixels))
    for row, ((x, y, width, height), score) in enumerate(zip(found.boxes.tolist(), found.scores.tolist(), strict=True)):
        centre = (complex(x + width / 2 + 0.5, y + height / 2 + 0.5) - middle) * roll + sheet_middle
        for left, top, image in sheet.levels:
            across, down = (centre.real - left) / image.shape[1], (centre.imag - top) / image.shape[0]
            if 0 <= across <= 1 and 0 <= down <= 1:
                in_frame = complex(across * frame.geometry.width - 0.5, down * frame.geometry.height - 0.5)
                pixels = math.sqrt(width * height)
                place = Place(in_frame, pixels * frame.geometry.width / image.shape[1], roll)
                sightings.append(Sighting(score, place, pixels, found, row))
    return sightings
