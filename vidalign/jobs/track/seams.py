"""Carries shot and track numbers across the seams between segments.

A segment begins with a warm-up over frames that the one before has written, so a track is known by its rows there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from vidalign.geometry.arrays import Array, overlaps
from vidalign.jobs.track.work import Segment
from vidalign.sources.source import Source
from vidalign.store.reading import row_groups
from vidalign.store.rows import FrameRows
from vidalign.store.schema import BOX, concatenated, with_column
from vidalign.track.tracker import WARM_UP

SAME_FACE = 0.5  # overlap of two boxes
MATCHED_COLUMNS = ["frame", "track", "time", *BOX]


class Renumbering:
    def __init__(self, schemas: dict[str, pa.Schema]) -> None:
        self._schemas = schemas
        self._shot = 0  # of the last frame so far
        self._tracks = 0  # so far
        self._recent: list[pa.Table] = []  # the last seconds of rows, renumbered

    def own_rows(self, segment: Segment, folder: Source) -> Iterator[FrameRows]:
        """The segment's rows without its warm-up and look ahead, in the video's numbers."""
        first_frame = segment.first_frame
        next_frame = np.inf if segment.next_frame is None else segment.next_frame
        frames_file, landmarks_file = segment.file(folder, "frames"), segment.file(folder, "landmarks")
        frames = concatenated(row_groups(frames_file, self._schemas["frames"]), self._schemas["frames"])
        numbers = frames["frame"].to_numpy()
        done, stop = np.searchsorted(numbers, [first_frame, next_frame]).tolist()
        shots = frames["shot"].to_numpy()
        shots = shots - shots[max(0, done - 1)] + self._shot
        self._shot = int(shots[stop - 1])
        frames = with_column(frames, "shot", shots)
        boxes = list(row_groups(landmarks_file, self._schemas["landmarks"], MATCHED_COLUMNS))
        ids = self._continued_tracks(pa.concat_tables(boxes), first_frame, numbers) if boxes else {}
        for rows in row_groups(landmarks_file, self._schemas["landmarks"]):  # Each holds whole frames.
            rows = rows[slice(*np.searchsorted(rows["frame"].to_numpy(), [first_frame, next_frame]))]
            if len(rows):
                end = int(np.searchsorted(numbers, rows["frame"][-1].as_py(), "right"))
                yield FrameRows(frames[done:end], self._renumbered(rows, ids))
                done = end
        if done < stop:
            yield FrameRows(frames[done:stop], self._schemas["landmarks"].empty_table())

    def _renumbered(self, rows: pa.Table, ids: dict[int, int]) -> pa.Table:
        local_ids = rows["track"].to_pylist()
        for track in dict.fromkeys(local_ids):
            if track not in ids:
                ids[track] = self._tracks
                self._tracks += 1
        tracks = np.array([ids[track] for track in local_ids])
        rows = with_column(rows, "track", tracks).take(np.lexsort((tracks, rows["frame"].to_numpy())))
        horizon = rows["time"][-1].as_py() - WARM_UP
        self._recent = [table for table in self._recent if table["time"][-1].as_py() >= horizon]
        self._recent.append(rows.select(MATCHED_COLUMNS))
        return rows

    def _continued_tracks(self, rows: pa.Table, first_frame: int, numbers: Array) -> dict[int, int]:
        """For the segment's tracks that go on past its warm-up, the video's tracks that they lay on there."""
        written = defaultdict(list)
        for table in self._recent:
            for frame, track, box in _boxes(table):
                written[frame].append((track, box))
        warm_up_rows = int(np.searchsorted(rows["frame"].to_numpy(), first_frame))
        going_on = set(rows["track"][warm_up_rows:].to_pylist())
        votes: Counter[tuple[int, int]] = Counter()
        for frame, local_id, box in _boxes(rows[:warm_up_rows]):
            for track, other in written[frame] if local_id in going_on else ():
                if overlaps(box[None], other[None])[0, 0] > SAME_FACE:
                    # Later frames count for more: they say who the face is at the seam.
                    votes[local_id, track] += (int(np.searchsorted(numbers, frame)) + 1) ** 2
        ids: dict[int, int] = {}
        for (local_id, track), _ in votes.most_common():
            if local_id not in ids and track not in ids.values():
                ids[local_id] = track
        return ids


def _boxes(rows: pa.Table) -> Iterator[tuple[int, int, Array]]:
    boxes = np.column_stack([rows[name].to_numpy() for name in BOX])
    return zip(rows["frame"].to_pylist(), rows["track"].to_pylist(), boxes, strict=True)
