"""Carries frame, shot and track numbers across the seams between segments.

A segment begins with a warm-up over frames that the one before has written, so a track is known by its rows there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from vidalign.arrays import Array, overlaps
from vidalign.media.segments import Segment
from vidalign.store.reading import row_groups
from vidalign.store.schema import BOX
from vidalign.track.tracker import WARM_UP

SAME_FACE = 0.5  # overlap of two boxes


class Renumbering:
    def __init__(self, schema: pa.Schema) -> None:
        self._no_rows = schema.empty_table()
        self._shot, self._tracks = 0, 0
        self._recent: list[pa.Table] = []  # the last seconds of rows, renumbered

    def segment(self, segment: Segment, frames: pa.Table, landmarks: Path) -> Iterator[tuple[pa.Table, pa.Table]]:
        """The segment's own frames and their faces, in the video's numbers."""
        first, stop = np.searchsorted(frames["time"].to_numpy(), [segment.start, segment.stop]).tolist()
        shift, shots = segment.first_frame - first, frames["shot"].to_numpy()
        shots = shots - shots[max(0, first - 1)] + self._shot
        self._shot = int(shots[stop - 1])
        frames = _with(frames, frame=np.arange(len(frames)) + shift, shot=shots)
        boxes = list(row_groups(landmarks, ["frame", "track", *BOX]))
        ids, done = self._match(pa.concat_tables(boxes), first, shift) if boxes else {}, first
        for rows in row_groups(landmarks):  # A row group holds whole frames.
            numbers = rows["frame"].to_numpy()
            rows = rows[np.searchsorted(numbers, first) : np.searchsorted(numbers, stop)]
            if len(rows):
                end = rows["frame"][-1].as_py() + 1
                yield frames[done:end], self._renumbered(rows, ids, shift)
                done = end
        if done < stop:
            yield frames[done:stop], self._no_rows

    def _renumbered(self, rows: pa.Table, ids: dict[int, int], shift: int) -> pa.Table:
        local = rows["track"].to_pylist()
        for track in dict.fromkeys(local):
            if track not in ids:
                ids[track], self._tracks = self._tracks, self._tracks + 1
        numbers, tracks = rows["frame"].to_numpy() + shift, np.array([ids[track] for track in local])
        rows = _with(rows, frame=numbers, track=tracks).take(np.lexsort((tracks, numbers)))
        horizon = rows["time"][-1].as_py() - WARM_UP
        self._recent = [table for table in self._recent if table["time"][-1].as_py() >= horizon]
        self._recent.append(rows.select(["frame", "track", "time", *BOX]))
        return rows

    def _match(self, rows: pa.Table, first: int, shift: int) -> dict[int, int]:
        """For the segment's tracks that go on past its warm-up, the video's tracks that they lay on there."""
        written = defaultdict(list)
        for frame, track, box in (row for table in self._recent for row in _boxes(table)):
            written[frame].append((track, box))
        count = int(np.searchsorted(rows["frame"].to_numpy(), first))
        going_on = set(rows["track"][count:].to_pylist())
        votes: Counter[tuple[int, int]] = Counter()
        for frame, local, box in _boxes(rows[:count]):
            for track, other in written[frame + shift] if local in going_on else ():
                # Later frames count for more: they say who the face is at the seam.
                votes[local, track] += (frame + 1) ** 2 * int(overlaps(box[None], other[None])[0, 0] > SAME_FACE)
        ids: dict[int, int] = {}
        for (local, track), weight in votes.most_common():
            if weight and local not in ids and track not in ids.values():
                ids[local] = track
        return ids


def _boxes(rows: pa.Table) -> Iterator[tuple[int, int, Array]]:
    boxes = np.column_stack([rows[name].to_numpy() for name in BOX])
    return zip(rows["frame"].to_pylist(), rows["track"].to_pylist(), boxes, strict=True)


def _with(table: pa.Table, **columns: Array) -> pa.Table:
    return pa.table([columns.get(name, table[name]) for name in table.column_names], schema=table.schema)
