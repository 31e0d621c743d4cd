"""One video's rows in memory, while corrections change them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from vidalign.geometry.arrays import Array
from vidalign.measures import TRACK_COLUMNS
from vidalign.store.arrays import Frames, Landmarks
from vidalign.store.boxes import Boxes
from vidalign.store.part import VideoRow
from vidalign.store.rows import FrameRows
from vidalign.store.schema import with_column
from vidalign.store.undo import Replaced

FRAMES_A_BATCH = 2048


class EditedVideo:
    """A *row* is an index into `landmarks`, which is by frame and track, and lasts until the next change."""

    def __init__(self, info: VideoRow, rows: FrameRows, track_values: dict[int, dict[str, Any]]) -> None:
        """`track_values` are columns of `tracks`. Those that are left out follow from the rows."""
        self.info, self.frames, self._frame_rows = info, Frames.of(rows.frames), rows.frames
        self.landmarks, self.track_values = rows.landmarks, track_values
        self.used_ids = set(self.boxes.track.tolist())  # which no new track may have
        self.emptied: list[Boxes] = []  # the single faces that a person has deleted
        self._before = self.landmarks, dict(track_values)
        self._changes: list[tuple[list[int], int, int]] = []

    @cached_property
    def boxes(self) -> Boxes:
        return Boxes.of([self.landmarks])

    def rows_of(self, track: int) -> Array:
        return np.flatnonzero(self.boxes.track == track)

    def frames_of(self, track: int) -> Array:
        return self.boxes.frame[self.boxes.track == track]

    def row_at(self, track: int, frame: int) -> int | None:
        return next(iter(np.flatnonzero((self.boxes.track == track) & (self.boxes.frame == frame)).tolist()), None)

    def table(self, rows: Array) -> pa.Table:
        """Of these rising rows."""
        if not len(rows):
            return self.landmarks[:0]
        return self.landmarks[rows[0] : rows[-1] + 1].take(rows - rows[0])

    def faces(self, rows: Array) -> Landmarks:
        return Landmarks.of(self.table(rows))

    def shot_of(self, track: int) -> int:
        return int(self.frames.shot[self.frames.rows_of(self.frames_of(track)[0])])

    def new_id(self, wanted: int | None, reserved: Iterable[int]) -> int:
        """A correction that is applied again gets the id that it had, if that is still free."""
        if wanted is None or wanted in self.used_ids:
            wanted = 1 + max({*self.used_ids, *reserved}, default=-1)
        self.used_ids.add(wanted)
        return wanted

    def replace(self, rows: Array, new: pa.Table | None = None) -> None:
        """Take these rows out, and put those in."""
        new = self.landmarks[:0] if new is None else new
        frames = np.concatenate([self.boxes.frame[rows], new["frame"].to_numpy()])
        tracks = np.union1d(self.boxes.track[rows], new["track"].to_numpy()).tolist()
        self._changes.append((tracks, int(frames.min()), int(frames.max())))
        start, stop = np.searchsorted(self.boxes.frame, [frames.min(), frames.max() + 1])
        kept = self.landmarks[start:stop].filter(~np.isin(np.arange(start, stop), rows))
        middle = pa.concat_tables([kept, new]).sort_by([("frame", "ascending"), ("track", "ascending")])
        self.landmarks = pa.concat_tables([self.landmarks[:start], middle, self.landmarks[stop:]])
        del self.boxes
        speaks = self.landmarks["speaking"].to_numpy() > 0.5
        for track in tracks:
            values = self.track_values.get(track, {}) if speaks[self.rows_of(track)].any() else {}
            self.track_values[track] = {name: values.get(name) for name in TRACK_COLUMNS}

    def renumber(self, rows: Array, track: int) -> None:
        """What was measured of the sound holds for the new track too, if that has nothing of its own."""
        if all(self.track_values.get(track, {}).get(name) is None for name in TRACK_COLUMNS):
            self.track_values[track] = self.track_values.get(int(self.boxes.track[rows[0]]), {})
        self.replace(rows, with_column(self.table(rows), "track", np.full(len(rows), track)))

    def take_replaced(self) -> Replaced:
        """What the changes since the last call have replaced."""
        (landmarks, values), changes = self._before, self._changes
        self._before, self._changes = (self.landmarks, dict(self.track_values)), []
        tracks = sorted({track for some, _, _ in changes for track in some})
        first, last = min((change[1] for change in changes), default=0), max((c[2] for c in changes), default=0)
        start, stop = np.searchsorted(landmarks["frame"].to_numpy(), [first, last + 1])
        rows = landmarks[start:stop].filter(np.isin(landmarks["track"][start:stop].to_numpy(), tracks))
        return Replaced(rows, tracks, first, last, [values.get(track, {}) for track in tracks])

    def added_by(self, replaced: Replaced) -> Boxes:
        """The rows that a change to one track has made in frames where it had none."""
        boxes = self.boxes.take(self._rows_in_place_of(replaced))
        return boxes.take(~np.isin(boxes.frame, replaced.landmarks["frame"].to_numpy()))

    def restore(self, replaced: Replaced) -> None:
        if replaced.tracks:
            self.replace(self._rows_in_place_of(replaced), replaced.landmarks)
        self.track_values |= zip(replaced.tracks, replaced.track_values, strict=True)
        self.take_replaced()

    def batches(self) -> Iterator[FrameRows]:
        starts = np.append(np.searchsorted(self.boxes.frame, self.frames.frame), len(self.landmarks))
        frames = with_column(self._frame_rows, "faces", np.diff(starts))
        for first in range(0, len(frames), FRAMES_A_BATCH):
            stop = min(first + FRAMES_A_BATCH, len(frames))
            yield FrameRows(frames[first:stop], self.landmarks[starts[first] : starts[stop]].combine_chunks())

    def _rows_in_place_of(self, replaced: Replaced) -> Array:
        is_within = (replaced.first_frame <= self.boxes.frame) & (self.boxes.frame <= replaced.last_frame)
        return np.flatnonzero(is_within & np.isin(self.boxes.track, replaced.tracks))
