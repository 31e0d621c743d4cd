"""Sorts a video's rows by track in a scratch file, so that any stretch of any track can be read in little memory."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO

import numpy as np

from vidalign.arrays import Array
from vidalign.errors import InputError
from vidalign.export.input import ExportInput

CHUNK_ROWS = 8192


class RowsByTrack:
    """Rows are records of `frame`, `time`, `confidence` and `points`."""

    def __init__(self, video: ExportInput, tracks: list[int], scratch: BinaryIO) -> None:
        shape = video.points, 2
        self.record = np.dtype([("frame", "i8"), ("time", "f8"), ("confidence", "f4"), ("points", "f4", shape)])
        self._file = scratch
        self.counts = {track["track"]: track["frames"] for track in video.tracks}
        starts = accumulate((self.counts[track] for track in tracks), initial=0)
        self._starts = dict(zip(tracks, starts, strict=False))
        written = dict.fromkeys(tracks, 0)
        for batch in video.faces(tracks):
            for track in np.unique(batch.track).tolist():
                rows = batch[batch.track == track]
                records = np.empty(len(rows), self.record)
                for name in self.record.names or ():
                    records[name] = getattr(rows, name)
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

        def frame_of(row: int) -> int:
            return int(self.read(track, row, row + 1)["frame"][0])

        start, stop = (bisect_left(range(self.counts[track]), n, key=frame_of) for n in (first_frame, last_frame))
        return self.read(track, start - 1, stop + 1)

    def _seek(self, track: int, row: int) -> None:
        self._file.seek((self._starts[track] + row) * self.record.itemsize)
