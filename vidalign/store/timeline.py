"""How long each frame is shown in an overlay or a crop, where a file's timestamps pause or jump."""

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Frames

PAUSE_FACTOR, SHORTEST_PAUSE = 3, 0.25  # a frame is held if it shows for this many usual lengths, and seconds
LONGEST_USUAL = 60.0  # seconds


class Timeline:
    def __init__(self, frames: Frames) -> None:
        self._durations = frames.duration
        median = np.quantile(frames.duration, 0.5, method="lower") if len(frames) else 1.0
        self.usual_duration = min(float(median), LONGEST_USUAL)
        is_held = frames.duration > max(SHORTEST_PAUSE, PAUSE_FACTOR * self.usual_duration)
        self.fresh_durations = np.where(is_held, self.usual_duration, frames.duration)  # without the holding

    @property
    def rate(self) -> float:
        """The usual frames a second, as an encoder takes it."""
        return float(np.clip(1 / self.usual_duration, 1, 240))

    def durations(self, longest_pause: float) -> Array:
        """Each frame's duration, with longer pauses left out."""
        return np.where(self._durations > longest_pause, self.fresh_durations.clip(max=1.0), self._durations)
