"""Plans one track's clip: which source frame each of its frames shows, and through which matrix."""

from typing import NamedTuple

import numpy as np

from vidalign.arrays import Array, Shape, to_points
from vidalign.export.presets import Preset
from vidalign.export.source import Source
from vidalign.frame import stretched
from vidalign.media.colour import scaling


class Framing(NamedTuple):
    preset: Preset
    face: Shape  # the mean face that mouths are aligned to
    side: int
    margin: float  # the share of the preset's view that is added around it
    fps: float | None


class Clip(NamedTuple):
    track: int
    times: Array  # of its frames, on the source's clock
    durations: Array
    frames: Array  # the source frame that each shows
    seen: Array  # whether that frame has a row for the track; if not, the matrix is interpolated
    matrices: Array  # (frames, 2, 3) from the source's output coordinates


def plan_clip(source: Source, track: int, framing: Framing) -> Clip:
    rows, frames = source.tracks.track(track), source.tracks.frames
    if framing.fps is None:
        shown, times, durations = (
            rows.frame,
            rows.time,
            np.diff(rows.time, append=rows.time[-1] + frames.duration[rows.frame[-1]]),
        )
    else:
        seconds = rows.time[-1] + frames.duration[rows.frame[-1]] - rows.time[0]
        times = rows.time[0] + np.arange(max(1, round(seconds * framing.fps))) / framing.fps
        durations = np.full(len(times), 1 / framing.fps)
        # The frame on show in the middle of each of ours, which keeps the error even and is safe from rounding.
        shown = (np.searchsorted(frames.time, times + 0.499 / framing.fps, "right") - 1).clip(max=rows.frame[-1])
    shapes = stretched(to_points(rows.points), *source.stretch)
    shapes = np.column_stack([np.interp(frames.time[shown], rows.time, point) for point in shapes.T])
    scale_rotation, shift = (part[:, 0] for part in framing.preset.place(shapes, framing.face))
    zoom, middle = framing.side / framing.preset.side / (1 + framing.margin), 0.5 + 0.5j
    scale_rotation, shift = (
        scale_rotation * zoom,
        (shift - (framing.preset.side - 1) * middle) * zoom + (framing.side - 1) * middle,
    )
    axes = np.column_stack([scale_rotation, 1j * scale_rotation, shift])
    matrices = np.stack([axes.real, axes.imag], axis=1) @ scaling(*source.stretch)
    return Clip(track, times, durations, shown, np.isin(shown, rows.frame), matrices)
