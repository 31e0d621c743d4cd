"""Sums up tracks as their rows go by, without keeping the rows."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa


@dataclass
class _Sums:
    shot: int
    first_frame: int
    start_time: float
    last_frame: int = 0
    end_time: float = 0.0
    frames: int = 0
    confidence: float = 0.0
    interpolated: int = 0
    max_abs_yaw: float = np.nan
    sizes: Counter[float] = field(default_factory=Counter)  # to half a pixel


class TrackSummary:
    def __init__(self) -> None:
        self._tracks: dict[int, _Sums] = {}

    def add(self, frames: pa.Table, landmarks: pa.Table) -> None:
        """Consecutive frames, with their faces."""
        names = "track", "frame", "time", "confidence", "source", "yaw", "box_width", "box_height"
        ids, numbers, times, confidence, source, yaw, width, height = (landmarks[name].to_numpy() for name in names)
        sizes = np.round(2 * np.sqrt(width * height)) / 2
        for track in np.unique(ids).tolist():
            rows = np.flatnonzero(ids == track)
            if track not in self._tracks:
                shot = frames["shot"][numbers[rows[0]] - frames["frame"][0].as_py()].as_py()
                self._tracks[track] = _Sums(shot, numbers[rows[0]], times[rows[0]])
            sums = self._tracks[track]
            sums.last_frame, sums.end_time = numbers[rows[-1]], times[rows[-1]]
            sums.frames += len(rows)
            sums.confidence += confidence[rows].sum(dtype=float)
            sums.interpolated += (source[rows] == "interpolated").sum()
            sums.max_abs_yaw = np.fmax(sums.max_abs_yaw, np.abs(yaw[rows]).max())
            sums.sizes.update(sizes[rows].tolist())

    def table(self, video: str, schema: pa.Schema) -> pa.Table:
        rows = [
            vars(sums)
            | {
                "video": video,
                "track": track,
                "median_face_size": _median(sums.sizes),
                "mean_confidence": sums.confidence / sums.frames,
                "max_abs_yaw": None if np.isnan(sums.max_abs_yaw) else sums.max_abs_yaw,
                "interpolated_share": sums.interpolated / sums.frames,
            }
            for track, sums in sorted(self._tracks.items())
        ]
        return pa.Table.from_pylist(rows, schema)


def _median(counts: Counter[float]) -> float:
    values, times = np.transpose(sorted(counts.items()))
    return float(values[np.searchsorted(np.cumsum(times), times.sum() / 2)])
