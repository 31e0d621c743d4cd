"""The frames in which a track has no row, with a guess at its face there for a person to start from."""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Frames, Landmarks
from vidalign.store.stored_video import StoredVideo


class Gap(NamedTuple):
    ends: Landmarks  # the track's rows before and after it
    frames: Frames

    @property
    def middle(self) -> int:
        return int(self.frames.frame[len(self.frames) // 2])

    def guessed(self, numbers: Array | list[int]) -> Landmarks:
        """Rows for those of these frames that are in the gap, on a straight line between its ends."""
        frames = self.frames[np.isin(self.frames.frame, numbers)]
        faces, (start, end) = self.ends[np.zeros(len(frames), int)], self.ends.time
        share = ((frames.time - start) / (end - start)).astype(np.float32)[:, None, None]
        faces.points = faces.points + share * (self.ends.points[1] - self.ends.points[0])
        faces.frame, faces.time, faces.confidence = frames.frame, frames.time, np.zeros(len(frames), np.float32)
        faces.source = np.full(len(frames), "interpolated", object)
        return faces


def gaps_in(video: StoredVideo) -> list[Gap]:
    gaps, last_rows = [], dict[int, Landmarks]()
    for batch in video.landmark_batches():
        for track in np.unique(batch.track).tolist():
            rows = Landmarks.joined([last_rows.get(track, batch[:0]), batch[batch.track == track]])
            indices, last_rows[track] = video.frames.rows_of(rows.frame), rows[[-1]]
            for row in np.flatnonzero(np.diff(indices) > 1).tolist():
                gaps.append(Gap(rows[[row, row + 1]], video.frames[indices[row] + 1 : indices[row + 1]]))
    return gaps
