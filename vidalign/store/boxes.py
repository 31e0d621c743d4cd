"""Where faces are in their frames. A face is known by that, since its track's number changes with every tracking."""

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

    def rows_at(self, places: "Boxes") -> Array:
        """For each place, the row of the face that is there, or -1. Our own rows must be in the order of the frames."""
        found = np.full(len(places.frame), -1)
        starts, stops = (np.searchsorted(self.frame, places.frame, side) for side in ("left", "right"))
        for place in np.flatnonzero(starts < stops):
            rows, size = slice(starts[place], stops[place]), places.size[place]
            distances = np.hypot(self.x[rows] - places.x[place], self.y[rows] - places.y[place])
            is_alike = (self.size[rows] < MAX_SIZE_RATIO * size) & (size < MAX_SIZE_RATIO * self.size[rows])
            distances = np.where(is_alike, distances, np.inf)
            if distances.min() < MAX_DISTANCE * size:
                found[place] = starts[place] + distances.argmin()
        return found


def stored_boxes(catalog: Catalog, videos: Collection[str]) -> Iterator[tuple[str, Boxes]]:
    """Of those of the videos that have rows, as far as these can be read."""
    for stem in sorted({catalog.videos[video].stem for video in videos}):
        groups = catalog.part(stem).row_groups("landmarks", BOX_COLUMNS, on_damage=lambda _: None)
        runs = ((video, group[rows]) for group in groups for video, rows in rows_by_video(group))
        for video, its_runs in groupby(runs, key=lambda run: run[0]):
            if video in videos and catalog.videos[video].stem == stem:
                yield video, Boxes.of(rows for _, rows in its_runs)
