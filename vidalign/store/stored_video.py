"""One video of a result. Its landmarks can be streamed, and all rows are checked against what was committed."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from vidalign.errors import InputError
from vidalign.store.arrays import Frames, Landmarks, VideoTracks
from vidalign.store.digests import RowTally, encode_rows
from vidalign.store.manifest import Manifest
from vidalign.store.part import OTHER_ROWS, Part
from vidalign.store.reading import DamagedFile
from vidalign.store.schema import concatenated, widened


class StoredVideo:
    def __init__(self, part: Part, name: str) -> None:
        self.name, self._part = name, part
        self._schemas = part.manifest.upgraded().schemas
        with reporting_damage(part, [name]):
            rows = concatenated(self._row_groups("videos"), self._schemas["videos"]).to_pylist()
            if len(rows) != 1:
                raise DamagedFile(part.file("videos"), OTHER_ROWS)
        self.info = rows[0]
        self.frames = Frames.joined([Frames.of(rows) for rows in self._checked("frames")])
        self.tracks = [row for rows in self._checked("tracks") for row in rows.to_pylist()]

    def landmark_batches(self) -> Iterator[Landmarks]:
        """Some megabytes of whole frames at a time, in order; at least one batch. Damage may show only at the end."""
        return map(Landmarks.of, self._checked("landmarks"))

    def load(self) -> VideoTracks:
        return VideoTracks(self.info, self.frames, Landmarks.joined(list(self.landmark_batches())), self.tracks)

    def table(self, name: str) -> pa.Table:
        return concatenated(self._checked(name), self._schemas[name])

    def _row_groups(self, table: str) -> Iterator[pa.Table]:
        return (widened(rows, self._schemas[table]) for rows in self._part.row_groups(table, video=self.name))

    def _checked(self, table: str) -> Iterator[pa.Table]:
        tally = RowTally()
        with reporting_damage(self._part, [self.name]):
            for rows in self._part.row_groups(table, video=self.name):
                if len(rows):
                    tally.add(encode_rows(rows))
                    yield widened(rows, self._schemas[table])
            miscounted = table == "landmarks" and tally.count != self.frames.faces.sum()
            if miscounted or not tally.matches(table, self.info):
                raise DamagedFile(self._part.file(table), OTHER_ROWS)
        if not tally.count:
            yield self._schemas[table].empty_table()


@contextmanager
def reporting_damage(part: Part, videos: list[str]) -> Iterator[None]:
    """Tell the next `track` of damage, unless the cause is a job that has changed the part since it was opened."""
    try:
        yield
    except DamagedFile as damage:
        if _was_replaced(part, videos):
            reason = f"{part.out} was changed by `vidalign track` or `correct` while it was being read; open it again"
            raise InputError("changed", reason) from damage
        part.report_damage()
        raise


def _was_replaced(part: Part, videos: list[str]) -> bool:
    if Manifest.read(part.out).columns != part.manifest.columns:
        return True
    if not part.file("videos").exists():
        return not part.file("frames").exists()
    try:
        return not set(videos) <= set(part.video_rows())
    except DamagedFile:
        return False
