"""Sums up a video and its tracks as their rows go by, without keeping the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from vidalign.measures.declaration import TrackValues
from vidalign.store.rows import FrameRows


@dataclass
class _TrackSums:
    shot: int
    first_frame: int
    start_time: float
    last_frame: int = 0
    end_time: float = 0.0
    frames: int = 0
    confidence: float = 0.0
    interpolated: int = 0
    speaking: int | None = None  # rows; None until one says either way
    max_abs_yaw: float = np.nan
    sizes: Counter[float] = field(default_factory=Counter)  # to half a pixel


class VideoSummary:
    def __init__(self) -> None:
        self._tracks: dict[int, _TrackSums] = {}
        self._frames = 0
        self._start_time = self._end_time = 0.0

    def add(self, frame_rows: FrameRows) -> None:
        frames, landmarks = frame_rows
        if not self._frames:
            self._start_time = frames["time"][0].as_py()
        self._frames += len(frames)
        self._end_time = frames["time"][-1].as_py() + frames["duration"][-1].as_py()
        ids, numbers, times = (landmarks[name].to_numpy() for name in ("track", "frame", "time"))
        confidence, source, yaw = (landmarks[name].to_numpy() for name in ("confidence", "source", "yaw"))
        speaking = landmarks["speaking"].to_numpy()
        sizes = np.round(2 * np.sqrt(landmarks["box_width"].to_numpy() * landmarks["box_height"].to_numpy())) / 2
        for track in np.unique(ids).tolist():
            rows = np.flatnonzero(ids == track)
            if track not in self._tracks:
                shot = frames["shot"][np.searchsorted(frames["frame"].to_numpy(), numbers[rows[0]])].as_py()
                self._tracks[track] = _TrackSums(shot, numbers[rows[0]], times[rows[0]])
            sums = self._tracks[track]
            sums.last_frame, sums.end_time = numbers[rows[-1]], times[rows[-1]]
            sums.frames += len(rows)
            sums.confidence += confidence[rows].sum(dtype=float)
            sums.interpolated += (source[rows] == "interpolated").sum()
            sums.max_abs_yaw = np.fmax(sums.max_abs_yaw, np.abs(yaw[rows]).max())
            if not np.isnan(speaking[rows]).all():
                sums.speaking = (sums.speaking or 0) + int((speaking[rows] > 0.5).sum())
            sums.sizes.update(sizes[rows].tolist())

    def totals(self) -> dict[str, Any]:
        """The columns of `videos` that follow from the rows."""
        duration = self._end_time - self._start_time
        fps = self._frames / duration if duration else None
        return {"frames": self._frames, "duration": duration, "fps": fps, "tracks": len(self._tracks)}

    def tracks(self, video: str, schema: pa.Schema, measured: Sequence[TrackValues]) -> pa.Table:
        rows = [
            vars(sums)
            | {
                "video": video,
                "track": track,
                "median_face_size": _median(sums.sizes),
                "mean_confidence": sums.confidence / sums.frames,
                "max_abs_yaw": None if np.isnan(sums.max_abs_yaw) else sums.max_abs_yaw,
                "interpolated_share": sums.interpolated / sums.frames,
                "speaking_share": None if sums.speaking is None else sums.speaking / (sums.frames - sums.interpolated),
                **{name: value for values in measured for name, value in values.get(track, {}).items()},
            }
            for track, sums in sorted(self._tracks.items())
        ]
        return pa.Table.from_pylist(rows, schema)


def _median(counts: Counter[float]) -> float:
    values, times = np.transpose(sorted(counts.items()))
    return float(values[np.searchsorted(np.cumsum(times), times.sum() / 2)])
