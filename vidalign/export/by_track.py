"""Sorts a video's rows by track in a scratch file, so that any stretch of any track can be read in little memory."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO

import numpy as np

from vidalign.errors import InputError
from vidalign.geometry.arrays import Array
from vidalign.store.result_video import ResultVideo

CHUNK_ROWS = 8192
VALUES = "confidence", "size", "yaw", "mouth_open", "mouth_visible", "speaking"


class RowsByTrack:
    """Rows are records of `frame`, `time`, `points`, `seen` (not interpolated) and `VALUES`."""

    def __init__(self, video: ResultVideo, tracks: list[int], scratch: BinaryIO) -> None:
        fields = [("frame", "i8"), ("time", "f8"), ("points", "f4", (video.points, 2)), ("seen", "?")]
        self.record = np.dtype([*fields, *((name, "f4") for name in VALUES)])
        self._file = scratch
        self.counts = {track["track"]: track["frames"] for track in video.tracks}
        starts = accumulate((self.counts[track] for track in tracks), initial=0)
        self._starts = dict(zip(tracks, starts, strict=False))
        written = dict.fromkeys(tracks, 0)
        self.speakers = np.zeros(len(video.frames), np.int16)  # for each row of `frames`, of all its faces
        for batch in video.faces(list(self.counts)):
            np.add.at(self.speakers, video.frames.rows_of(batch.frame[batch.speaking > 0.5]), 1)
            for track in written.keys() & set(batch.track.tolist()):
                rows = batch[batch.track == track]
                records = np.empty(len(rows), self.record)
                derived = {"seen": rows.source != "interpolated", "size": np.sqrt(rows.box[:, 2] * rows.box[:, 3])}
                for name in self.record.names or ():
                    records[name] = derived[name] if name in derived else getattr(rows, name)
                self._seek(track, written[track])
                self._file.write(records.tobytes())
                written[track] += len(rows)
        if any(count != self.counts[track] for track, count in written.items()):
            raise InputError("lost_rows", "its tables disagree; run `vidalign track --redo` on it")

    def read(self, track: int, start: int, stop: int) -> Array:
        start, stop = max(0, start), min(stop, self.counts[track])
        self._seek(track, start)
        return np.frombuffer(self._file.read((stop - start) * self.record.itemsize), self.record)

    def chunks(self, track: int) -> Iterator[Array]:
        return (self.read(track, start, start + CHUNK_ROWS) for start in range(0, self.counts[track], CHUNK_ROWS))

    def around(self, track: int, first_frame: int, last_frame: int) -> Array:
        """The track's rows in these frames, and the nearest on each side."""
        return self.read(track, self.rows_before(track, first_frame) - 1, self.rows_before(track, last_frame) + 1)

    def rows_before(self, track: int, frame: int) -> int:
        def frame_of(row: int) -> int:
            return int(self.read(track, row, row + 1)["frame"][0])

        return bisect_left(range(self.counts[track]), frame, key=frame_of)

    def _seek(self, track: int, row: int) -> None:
        self._file.seek((self._starts[track] + row) * self.record.itemsize)
