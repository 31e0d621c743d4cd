"""When, and how closely, the detector scans the whole frame for new faces."""

import math
from typing import NamedTuple

import numpy as np

from vidalign.arrays import Array
from vidalign.frame import Frame
from vidalign.shots.thumbnails import SIDE, changed_cells
from vidalign.shots.timing import FAR_STEP, passes_tick
from vidalign.track.tracks import Observation

FINE, COARSE, VERY_COARSE = 1, 2, 4  # factors on the smallest face that a scan sees; each has a quarter of the cost
COARSE_SECONDS = 0.5  # between coarse scans of a picture that changes
FINE_SECONDS = 1.0  # and between fine ones
FORCED_SECONDS = 2.0  # between fine scans of any picture, and in all turns if it changes; looking back covers them
FORCED_TURNS_SECONDS = 8.0  # between scans of any picture in all turns
CLOSE_UP = 3  # times the smallest size; where all faces are larger, new ones are rare, and scans are half as frequent
MAX_STILL_CELLS = 2  # changed cells that still count as none


class Scan(NamedTuple):
    """The detector knows only faces that are about upright, so it is also given the picture turned by quarters."""

    coarseness: int
    usual_turns: list[int]  # upright, and as the followed faces lie
    other_coarseness: int | None  # for the other turns; None leaves them out


class ScanPlan:
    """For one shot."""

    def __init__(self) -> None:
        self._time: float | None = None  # of the latest frame
        self._scanned_at: float | None = None
        self._thumbnails: dict[int, Array] = {}  # by coarseness, at the last scan that was at least as fine
        self._turned_thumbnail = np.zeros((SIDE, SIDE), np.float32)  # at the last scan in all turns

    def next_scan(
        self,
        frame: Frame,
        thumbnail: Array,
        faces: list[Observation],
        smallest: float,
        lost_one: bool,
        last_of_shot: bool,
    ) -> Scan | None:
        before, self._time = self._time, frame.time
        if before is None or passes_tick(before, frame.time, FORCED_SECONDS):
            coarseness = FINE
            all_turns = before is None or passes_tick(before, frame.time, FORCED_TURNS_SECONDS)
            all_turns = all_turns or _has_changed(self._turned_thumbnail, thumbnail, faces, frame)
        else:
            if last_of_shot:
                due = FINE if self._scanned_at != frame.time else None
            else:
                due = _due(before, frame.time, faces, smallest, lost_one)
            if due is None or not _has_changed(self._thumbnails[due], thumbnail, faces, frame):
                return None
            coarseness, all_turns = due, last_of_shot
        self._scanned_at = frame.time
        self._thumbnails |= {level: thumbnail for level in (FINE, COARSE, VERY_COARSE) if level >= coarseness}
        if all_turns:
            self._turned_thumbnail = thumbnail
        usual_turns = {0} | {face.turns for face in faces}
        return Scan(coarseness, sorted(usual_turns), _other_coarseness(faces, smallest) if all_turns else None)


def _due(before: float, now: float, faces: list[Observation], smallest: float, lost_one: bool) -> int | None:
    close_up = _is_close_up(faces, smallest)
    far = now - before >= FAR_STEP  # Looking back cannot be relied on to reach a face in the frame before.
    if far and (lost_one or not faces):
        return FINE
    if passes_tick(before, now, FINE_SECONDS):
        return COARSE if close_up else FINE
    if close_up:
        return VERY_COARSE if far else None
    return COARSE if far or passes_tick(before, now, COARSE_SECONDS) else None


def _other_coarseness(faces: list[Observation], smallest: float) -> int:
    """Without any face, the whole video may be on its side. Beside others, someone lying down is about their size."""
    if not faces:
        return FINE
    return VERY_COARSE if _is_close_up(faces, 1.5 * smallest) else COARSE


def _is_close_up(faces: list[Observation], smallest: float) -> bool:
    return bool(faces) and min(face.size for face in faces) > CLOSE_UP * smallest


def _has_changed(before: Array, after: Array, faces: list[Observation], frame: Frame) -> bool:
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
