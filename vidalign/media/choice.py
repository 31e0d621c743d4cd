"""Which of a video's frames are tracked."""

import math
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.settings import Settings

EXACT = 1e-6  # seconds within which two times are the same
ROUNDED = 0.0005 + EXACT  # many files round times to milliseconds, which can put a frame just after its tick


class FrameChoice(NamedTuple):
    start: float = 0.0
    end: float = math.inf
    fps: float | None = None
    keyframes: bool = False

    @staticmethod
    def of(settings: Settings) -> "FrameChoice":
        return FrameChoice(settings.start, settings.end or math.inf, settings.fps, settings.keyframes)

    @property
    def is_everything(self) -> bool:
        return self == FrameChoice()

    @property
    def is_sampled(self) -> bool:
        return self.fps is not None or self.keyframes

    def takes(self, times: Array, ends: Array, is_keyframe: Array) -> Array:
        """Whether each frame is chosen, given when it appears and when the next one does."""
        if self.fps is None:
            in_range = (times >= self.start - EXACT) & (times < self.end - EXACT)
            return in_range & is_keyframe if self.keyframes else in_range
        # Ticks count from the video's first frame, so a range takes the frames that a run over all of it would.
        first_tick = np.ceil(np.maximum(times - ROUNDED, self.start - EXACT) * self.fps).clip(min=0) / self.fps
        return first_tick < np.minimum(ends - ROUNDED, self.end - EXACT)

    def last_duration(self, time: float, own_end: float, video_end: float) -> float:
        """How long the last chosen frame counts. A sample stands for the time up to the end of the range."""
        return (min(video_end, self.end) if self.is_sampled else own_end) - time

    def seconds_of(self, video_seconds: float) -> float:
        """The length of the range in a video of this length."""
        return min(video_seconds, self.end) - self.start
