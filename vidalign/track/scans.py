"""When, and how closely, the detector searches the whole frame for newcomers.

Scans fall on a grid of the video's own time, so they do not depend on where tracking began.
"""

import numpy as np

from vidalign.arrays import Array
from vidalign.frame import Frame
from vidalign.track.thumbnails import SIDE, changed_cells
from vidalign.track.tracks import Sighting

TICK = 0.5  # seconds between quick scans, which see faces from twice the smallest size at a quarter of the cost
CLOSE_TICKS = 2  # ticks between close scans
FORCED_TICKS = 4  # ticks between close scans of a picture in which nothing else has moved; looking back covers them
CLOSE_UP = 3  # times the smallest size; where all faces are larger, newcomers are rare, and scans are half as frequent
STILL = 2  # changed cells that still count as none


def tick_of(time: float, period: float = TICK) -> int:
    return int(time / period + 0.01)


class ScanPlan:
    def __init__(self) -> None:
        self._tick: int | None = None
        self._scanned: dict[int, Array] = {}  # by coarseness, the thumbnail at the last such scan

    def restart(self) -> None:
        self._tick = None

    def coarseness(
        self, frame: Frame, thumbnail: Array, faces: list[Sighting], smallest: float, closing: bool = False
    ) -> int | None:
        """The factor on the smallest face for this frame's scan, or None for no scan. `closing` ends a shot."""
        before, now = self._tick, tick_of(frame.time)
        if before == now and not closing:
            return None
        self._tick = now
        if before is None or before // FORCED_TICKS != now // FORCED_TICKS:
            coarseness = 1
        else:
            close_up = bool(faces) and min(face.size for face in faces) > CLOSE_UP * smallest
            major = closing or before // CLOSE_TICKS != now // CLOSE_TICKS
            if close_up and not major:
                return None
            coarseness = 1 if closing or (major and not close_up) else 2
            if (changed_cells(self._scanned[coarseness], thumbnail) & _clear_of(faces, frame)).sum() <= STILL:
                return None
        self._scanned |= {coarseness: thumbnail, 2: thumbnail}
        return coarseness


def _clear_of(faces: list[Sighting], frame: Frame) -> Array:
    """The thumbnail's cells that no followed head covers."""
    rows, columns = (np.indices((SIDE, SIDE)) + 0.5) * np.reshape(frame.luma.shape, (2, 1, 1)) / SIDE
    matrix, clear = frame.geometry.to_stored, np.ones((SIDE, SIDE), bool)
    for face in faces:
        x, y = matrix @ [face.centre.real, face.centre.imag, 1]
        across, down = 0.8 * face.size * np.abs(matrix[:, :2]).sum(axis=1)
        clear &= (np.abs(columns - x) > across) | (np.abs(rows - y) > down)
    return clear
