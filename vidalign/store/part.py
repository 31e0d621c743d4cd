"""A part: four files of one name, one in each table, that hold the same videos."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from vidalign.sources.source import Source, changeable
from vidalign.store.digests import RowTally, encode_rows, rows_digest
from vidalign.store.layout import SUSPECTS, table_file
from vidalign.store.manifest import Manifest
from vidalign.store.reading import DamagedFile, row_groups, rows_by_video
from vidalign.store.schema import ROW_TABLES, TableWriter, widened, write_table

VideoRow = dict[str, Any]  # of the table `videos`
OTHER_ROWS = "its rows are not those that were written"


class Inspection(NamedTuple):
    """What reading a part whole has shown."""

    sound: dict[str, VideoRow]  # the videos whose rows are all as they were committed
    hit: set[str]  # those that are not
    unlisted: set[str]  # videos that have rows here, though the part's readable `videos` file does not name them
    damage: list[DamagedFile]


class Part(NamedTuple):
    out: Source
    stem: str
    manifest: Manifest

    def file(self, table: str) -> Source:
        return table_file(self.out, table, self.stem)

    def row_groups(
        self,
        table: str,
        columns: list[str] | None = None,
        video: str | None = None,
        on_damage: Callable[[DamagedFile], None] | None = None,
    ) -> Iterator[pa.Table]:
        return row_groups(self.file(table), self.manifest.schemas[table], columns, video, on_damage)

    def video_rows(self, on_damage: Callable[[DamagedFile], None] | None = None) -> dict[str, VideoRow]:
        groups = self.row_groups("videos", on_damage=on_damage)
        return {row["video"]: row for group in groups for row in group.to_pylist()}

    def videos_with_rows(self) -> set[str]:
        """As far as the other tables can be read, for a part whose `videos` file cannot."""
        videos: set[str] = set()
        for table in ROW_TABLES:
            for group in self.row_groups(table, ["video"], on_damage=lambda _: None):
                videos.update(group["video"].unique().drop_null().to_pylist())
        return videos

    def inspect(self) -> Inspection:
        damage: list[DamagedFile] = []
        rows = self.video_rows(damage.append)
        is_listed_whole = not damage
        hit: set[str] = set()
        with_rows: set[str] = set()
        for table in ROW_TABLES:
            known_damage = len(damage)
            tallies: dict[str, RowTally] = defaultdict(RowTally)
            for group in self.row_groups(table, on_damage=damage.append):
                tally_by_video(group, tallies)
            with_rows.update(video for video in tallies if video)
            wrong = {video for video, row in rows.items() if not tallies[video].matches(table, row)}
            if table == "landmarks" and len(damage) > known_damage:  # Format 1 cannot show that a video is whole.
                wrong |= {video for video, row in rows.items() if row["tracks"] and not row.get("rows_digest")}
            if wrong and len(damage) == known_damage:
                damage.append(DamagedFile(self.file(table), OTHER_ROWS))
            hit |= wrong
        unlisted = with_rows - set(rows)
        sound = {video: row for video, row in rows.items() if video not in hit}
        if is_listed_whole:
            return Inspection(sound, hit, unlisted, damage)
        return Inspection(sound, hit | unlisted, set(), damage)

    def report_damage(self) -> None:
        """Leave word for the next `track`, if the result can be written to."""
        if out := changeable(self.out):
            with suppress(OSError):
                (out / SUSPECTS).mkdir(parents=True, exist_ok=True)
                (out / SUSPECTS / self.stem).touch()


def tally_by_video(rows: pa.Table, tallies: dict[str, RowTally]) -> None:
    encoded = encode_rows(rows)
    for video, run in rows_by_video(rows):
        tallies[video].add(encoded[run])


def only_videos(rows: pa.Table, videos: Collection[str]) -> pa.Table:
    runs = list(rows_by_video(rows))
    if all(video in videos for video, _ in runs):
        return rows
    return pa.concat_tables([rows[:0], *(rows[run] for video, run in runs if video in videos)])


class PartWriter(ExitStack):
    """Writes the four files of a part. They are whole once the block has ended well."""

    def __init__(self, files: dict[str, Path], manifest: Manifest) -> None:
        super().__init__()
        self._files, self._schemas = files, manifest.schemas
        self._video_rows: list[VideoRow] = []
        self._writers = {
            table: self.enter_context(TableWriter(files[table], self._schemas[table], many_videos=True))
            for table in ROW_TABLES
        }
        self.push(self._write_videos)

    def add(self, row: VideoRow, tables: dict[str, pa.Table]) -> None:
        self._video_rows.append(row)
        for table, rows in tables.items():
            self._writers[table].write(rows)

    def copy(self, part: Part, videos: dict[str, VideoRow], past_damage: bool = False) -> None:
        """Copy videos that an inspection has found sound, in this writer's format."""
        tallies: dict[str, dict[str, RowTally]] = {table: defaultdict(RowTally) for table in ROW_TABLES}
        for table in ROW_TABLES if videos else ():
            for group in part.row_groups(table, on_damage=(lambda _: None) if past_damage else None):
                rows = widened(only_videos(group, videos), self._schemas[table])
                tally_by_video(rows, tallies[table])
                self._writers[table].write(rows)
        for video, row in videos.items():
            written = {table: tallies[table][video] for table in ROW_TABLES}
            if row.get("rows_digest") is not None:
                for table in ROW_TABLES:
                    if not written[table].matches(table, row):
                        raise DamagedFile(part.file(table), OTHER_ROWS)
            self._video_rows.append(row | {"rows_digest": None if row["status"] == "failed" else rows_digest(written)})

    def _write_videos(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            write_table(self._files["videos"], pa.Table.from_pylist(self._video_rows, self._schemas["videos"]))
