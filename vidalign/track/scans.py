"""When, and how closely, the detector scans the whole frame for new faces."""

import math
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.geometry.frame import Frame
from vidalign.shots.thumbnails import SIDE, changed_cells
from vidalign.shots.timing import FAR_STEP, passes_tick
from vidalign.track.tracklets import Sighting

FINE, COARSE, VERY_COARSE = 1, 2, 4  # factors on the smallest face that a scan sees; each has a quarter of the cost
COARSE_SECONDS = 0.5  # between coarse scans of a picture that changes
FINE_SECONDS = 1.0  # and between fine ones
FORCED_SECONDS = 2.0  # between fine scans of any picture; looking back covers them
CLOSE_UP = 3  # times the smallest size; where all faces are larger, new ones are rare, and scans are half as frequent
MAX_STILL_CELLS = 2  # changed cells that still count as none


class Scan(NamedTuple):
    coarseness: int
    all_turns: bool  # Faces that are not upright are rare, so most scans leave them to the next forced one.


class ScanPlan:
    """For one shot."""

    def __init__(self) -> None:
        self._time: float | None = None  # of the latest frame
        self._thumbnails: dict[int, Array] = {}  # by coarseness, at the last scan that was at least as fine

    def next_scan(
        self,
        frame: Frame,
        thumbnail: Array,
        faces: list[Sighting],
        smallest: float,
        lost_one: bool,
        last_of_shot: bool,
    ) -> Scan | None:
        """The scan that is due at this anchor, if any is."""
        before, self._time = self._time, frame.time
        if before is None or passes_tick(before, frame.time, FORCED_SECONDS):
            due = Scan(FINE, all_turns=True)
        else:
            coarseness = FINE if last_of_shot else _due(before, frame.time, faces, smallest, lost_one)
            if coarseness is None or not _has_changed(self._thumbnails[coarseness], thumbnail, faces, frame):
                return None
            due = Scan(coarseness, all_turns=not faces and (last_of_shot or frame.time - before >= FAR_STEP))
        self._thumbnails |= {level: thumbnail for level in (FINE, COARSE, VERY_COARSE) if level >= due.coarseness}
        return due


def _due(before: float, now: float, faces: list[Sighting], smallest: float, lost_one: bool) -> int | None:
    close_up = is_close_up(faces, smallest)
    far = now - before >= FAR_STEP  # Looking back cannot be relied on to reach a face in the frame before.
    if far and (lost_one or not faces):
        return FINE
    if passes_tick(before, now, FINE_SECONDS):
        return COARSE if close_up else FINE
    if close_up:
        return VERY_COARSE if far else None
    return COARSE if far or passes_tick(before, now, COARSE_SECONDS) else None


def is_close_up(faces: list[Sighting], smallest: float) -> bool:
    return bool(faces) and min(face.size for face in faces) > CLOSE_UP * smallest


def _has_changed(before: Array, after: Array, faces: list[Sighting], frame: Frame) -> bool:
    """Outside the heads that are followed."""
    changed = changed_cells(before, after)
    (xx, xy, x0), (yx, yy, y0) = frame.geometry.to_stored.tolist()
    rows, columns = frame.luma.shape
    for face in faces:
        x, y, reach = face.centre.real, face.centre.imag, 0.8 * face.size
        across = _cells_within(xx * x + xy * y + x0, reach * (abs(xx) + abs(xy)), columns)
        down = _cells_within(yx * x + yy * y + y0, reach * (abs(yx) + abs(yy)), rows)
        changed[down, across] = False
    return int(np.count_nonzero(changed)) > MAX_STILL_CELLS


def _cells_within(centre: float, reach: float, pixels: int) -> slice:
    """Of the cells along a side of so many pixels, those whose middles are within reach."""
    first, last = ((place * SIDE / pixels - 0.5) for place in (centre - reach, centre + reach))
    return slice(max(0, math.ceil(first)), max(0, math.floor(last) + 1))
