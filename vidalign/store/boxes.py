"""Where faces are in their frames. A face is known by that, since its track's number changes with every tracking."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vidalign.geometry.arrays import Array
from vidalign.store.catalog import Catalog
from vidalign.store.reading import rows_by_video
from vidalign.store.schema import BOX

BOX_COLUMNS = ["video", "frame", "track", *BOX]
# Two models put a face within this share of its size of each other, while another head's centre is a size away.
MAX_DISTANCE = 0.5
MAX_SIZE_RATIO = 2.0
PACKED = np.dtype([("frame", "<i8"), ("track", "<i4"), ("x", "<f4"), ("y", "<f4"), ("size", "<f4")])


class Boxes(NamedTuple):
    """Faces of one video."""

    frame: Array
    track: Array
    x: Array  # of the centre
    y: Array
    size: Array

    @staticmethod
    def of(landmarks: Iterable[pa.Table]) -> "Boxes":
        rows = pa.concat_tables(table.select(BOX_COLUMNS[1:]) for table in landmarks)
        frame, track, x, y, width, height = (column.to_numpy() for column in rows.columns)
        return Boxes(frame, track, x + width / 2, y + height / 2, np.maximum(width, height))

    @staticmethod
    def around(frame: int, points: Array) -> "Boxes":
        """One place, of (points, 2) coordinates."""
        low, high = points.min(axis=0), points.max(axis=0)
        return Boxes(*(np.array([value]) for value in (frame, -1, *(low + high) / 2, (high - low).max())))

    @staticmethod
    def unpacked(data: bytes) -> "Boxes":
        records = np.frombuffer(data, PACKED)
        return Boxes(*(records[name] for name in Boxes._fields))

    def packed(self) -> bytes:
        return np.rec.fromarrays(list(self), dtype=PACKED).tobytes()

    def take(self, rows: Array) -> "Boxes":
        return Boxes(*(column[rows] for column in self))

    def rows_at(self, places: "Boxes") -> Array:
        """For each place, the row of the face that is there, or -1. Our own rows must be in the order of the frames."""
        found, least = np.full(len(places.frame), -1), MAX_DISTANCE * places.size
        starts, stops = (np.searchsorted(self.frame, places.frame, side) for side in ("left", "right"))
        for face in range((stops - starts).max(initial=0)):
            rows = np.minimum(starts + face, len(self.frame) - 1)
            distances = np.hypot(self.x[rows] - places.x, self.y[rows] - places.y)
            is_alike = (self.size[rows] < MAX_SIZE_RATIO * places.size) & (
                places.size < MAX_SIZE_RATIO * self.size[rows]
            )
            is_nearest = (starts + face < stops) & is_alike & (distances < least)
            found, least = np.where(is_nearest, rows, found), np.where(is_nearest, distances, least)
        return found

    def tracks_at(self, places: "Boxes") -> list[int]:
        """Those that are at half of one track's places, or are a part of that track; the one at most places first."""
        rows, found = self.rows_at(places), []
        for track, hits in Counter(self.track[rows[rows >= 0]].tolist()).most_common():
            frames = self.frame[self.track == track]
            is_within = np.mean((places.frame[0] <= frames) & (frames <= places.frame[-1])) >= 0.5
            in_its_time = (frames[0] <= places.frame) & (places.frame <= frames[-1])
            if 2 * hits >= (in_its_time.sum() if is_within else len(rows)):
                found.append(track)
        return found


def stored_boxes(catalog: Catalog, videos: Collection[str]) -> Iterator[tuple[str, Boxes]]:
    """Of those of the videos that have rows, as far as these can be read."""
    for stem in sorted({catalog.videos[video].stem for video in videos}):
        groups = catalog.part(stem).row_groups("landmarks", BOX_COLUMNS, on_damage=lambda _: None)
        runs = ((video, group[rows]) for group in groups for video, rows in rows_by_video(group))
        for video, its_runs in groupby(runs, key=lambda run: run[0]):
            if video in videos and catalog.videos[video].stem == stem:
                yield video, Boxes.of(rows for _, rows in its_runs)
