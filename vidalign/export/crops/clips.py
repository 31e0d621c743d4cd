"""Plans one stretch's clip: which source frame each of its frames shows, and through which matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vidalign.export.by_track import RowsByTrack
from vidalign.export.crops.presets import STEADYING_FRAMES, Preset
from vidalign.export.crops.stretches import Stretch
from vidalign.geometry.arrays import Array, Shape, Shapes, to_points
from vidalign.geometry.frame import stretched
from vidalign.media.colour import scaling
from vidalign.store.result_video import ResultVideo

LONGEST_PAUSE = 10.0  # seconds; a clip leaves out a longer one
LONGEST_SEEN = 1.0  # seconds for which one source frame can count as seeing the face
BLOCK_FRAMES, BLOCK_SECONDS = 512, 30.0  # that are planned at once


class Framing(NamedTuple):
    preset: Preset
    face: Shape  # the mean face that mouths are aligned to
    side: int
    margin: float  # the share of the preset's view that is added around it
    fps: float | None


class Clip(NamedTuple):
    stretch: Stretch
    path: str  # of the clip, or of the folder of pictures
    audio_path: str | None
    sound_lag: float  # its sound is taken from this many seconds later in the source


class ClipFrames(NamedTuple):
    """Consecutive frames of a clip."""

    numbers: Array  # in the clip
    rows: Array  # of the table `frames`: the source frame that each shows
    times: Array  # on the source's clock
    durations: Array
    seen: Array  # whether it shows the face as it was then: not a held frame, nor one without a row for the track
    matrices: Array  # (frames, 2, 3) from the source's output coordinates
    shapes: Shapes  # in those coordinates; between the track's rows, they are interpolated


class ClipPlanner:
    def __init__(self, video: ResultVideo, faces: RowsByTrack, framing: Framing) -> None:
        self._video, self._faces, self._framing = video, faces, framing
        shown = video.timeline.durations(LONGEST_PAUSE)
        self._fresh_durations = np.minimum(shown, video.timeline.fresh_durations)
        left_out = video.frames.duration - shown
        self._left_out_before = np.cumsum(left_out) - left_out
        self._clock = video.frames.time - self._left_out_before  # when each source frame appears, without the pauses

    def duration(self, stretch: Stretch) -> float:
        first, last = stretch.first, stretch.last
        seconds = self._clock[last] + self._fresh_durations[last] - self._clock[first]
        fps = self._framing.fps
        return float(seconds if fps is None else max(1, round(seconds * fps)) / fps)

    def count(self, stretch: Stretch) -> int:
        fps = self._framing.fps
        return len(self._own_rows(stretch)) if fps is None else round(self.duration(stretch) * fps)

    def blocks(self, stretch: Stretch) -> Iterator[ClipFrames]:
        count, fps = self.count(stretch), self._framing.fps
        size = BLOCK_FRAMES if fps is None else int(np.clip(BLOCK_SECONDS * fps, 1, BLOCK_FRAMES))
        for start in range(0, count, size):
            numbers = np.arange(max(0, start - STEADYING_FRAMES), min(count, start + size + STEADYING_FRAMES))
            block = (
                self._at_source_rate(stretch, numbers) if fps is None else self._at_fixed_rate(stretch, numbers, fps)
            )
            own = (numbers >= start) & (numbers < start + size)
            yield ClipFrames(*(column[own] for column in block))

    def shown_rows(self, stretches: list[Stretch]) -> Array:
        """The rows of `frames` that any of their clips shows."""
        is_shown = np.zeros(len(self._clock), bool)
        for stretch in stretches:
            for block in self.blocks(stretch):
                self._video.context.alive()
                is_shown[block.rows] = True
        return np.flatnonzero(is_shown)

    def _at_source_rate(self, stretch: Stretch, numbers: Array) -> ClipFrames:
        start = self._own_rows(stretch).start
        faces = self._faces.read(stretch.track["track"], start + numbers[0], start + numbers[-1] + 1)
        rows = self._video.frames.rows_of(faces["frame"])
        end = self._clock[rows[-1]] + self._fresh_durations[rows[-1]]
        durations = np.diff(self._clock[rows], append=end)
        seen, shapes = np.full(len(rows), True), to_points(faces["points"])
        return ClipFrames(numbers, rows, faces["time"], durations, seen, self._matrices(shapes), shapes)

    def _at_fixed_rate(self, stretch: Stretch, numbers: Array, fps: float) -> ClipFrames:
        frames, first, last = self._video.frames, stretch.first, stretch.last
        ticks = self._clock[first] + numbers / fps
        # The frame on show in the middle of each of ours, which keeps the error even and is safe from rounding.
        middles = ticks + 0.499 / fps
        rows = (np.searchsorted(self._clock, middles, "right") - 1).clip(max=last)
        faces = self._faces.around(stretch.track["track"], frames.frame[rows[0]], frames.frame[rows[-1]])
        fresh_seconds = np.minimum(self._fresh_durations[rows], LONGEST_SEEN)
        is_fresh = middles - self._clock[rows] <= np.maximum(fresh_seconds, 1 / fps) + 1e-9
        seen = is_fresh & np.isin(frames.frame[rows], faces["frame"])
        times, durations = ticks + self._left_out_before[rows], np.full(len(rows), 1 / fps)
        points = to_points(faces["points"]).T
        shapes = np.column_stack([np.interp(frames.time[rows], faces["time"], point) for point in points])
        return ClipFrames(numbers, rows, times, durations, seen, self._matrices(shapes), shapes)

    def _matrices(self, shapes: Shapes) -> Array:
        preset, mean_face, side, margin, _ = self._framing
        shapes = stretched(shapes.astype(complex), *self._video.stretch)
        scale_rotation, shift = (part[:, 0] for part in preset.place(shapes, mean_face))
        zoom, middle = side / preset.side / (1 + margin), 0.5 + 0.5j
        scale_rotation = scale_rotation * zoom
        shift = (shift - (preset.side - 1) * middle) * zoom + (side - 1) * middle
        axes = np.column_stack([scale_rotation, 1j * scale_rotation, shift])
        return np.stack([axes.real, axes.imag], axis=1) @ scaling(*self._video.stretch)

    def _own_rows(self, stretch: Stretch) -> range:
        """Among those of its track."""
        first, last = self._video.frames.frame[[stretch.first, stretch.last]]
        return range(*(self._faces.rows_before(stretch.track["track"], frame) for frame in (first, last + 1)))
