"""Reads a result back. Rows that were never committed are left out, and damaged ones raise."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property

import pyarrow as pa

from vidalign.arguments import check_argument, checked
from vidalign.errors import UsageError, writing_to
from vidalign.sources.source import Location, changeable, list_once, source_at
from vidalign.store import corrections
from vidalign.store.arrays import VideoTracks
from vidalign.store.catalog import Catalog
from vidalign.store.digests import RowTally
from vidalign.store.health import Damage, find_damage
from vidalign.store.layout import CORRECTIONS, PEOPLE
from vidalign.store.manifest import Manifest
from vidalign.store.part import OTHER_ROWS, Part, only_videos, tally_by_video
from vidalign.store.people import SCHEMA, PeopleTable, Person, by_video, read_people, still_true
from vidalign.store.reading import DamagedFile
from vidalign.store.schema import ROW_TABLES, concatenated, widened
from vidalign.store.stored_video import StoredVideo, reporting_damage
from vidalign.store.upgrade import is_changing_places
from vidalign.store.workspace import Workspace


class Result:
    """The videos that a result folder had committed when it was opened."""

    @checked
    def __init__(self, path: Location) -> None:
        self.path = source_at(path)
        # Its tables are of two formats until the last renames are done.
        if (folder := changeable(self.path)) and is_changing_places(folder):
            with writing_to(folder), closing(Workspace(folder)):
                pass
        self.manifest = Manifest.read(self.path)
        list_once(self.path)  # After the manifest, which is published last.
        self.catalog = Catalog(self.path, self.manifest)
        self.catalog.refresh()
        self.uncommitted: dict[str, DamagedFile] = {}  # videos that have rows, but whose row of `videos` is lost
        for stem, damage in self.catalog.uncommitted_parts().items():
            videos = self.catalog.part(stem).videos_with_rows()
            self.uncommitted |= {video: damage for video in videos if video not in self.catalog.videos}

    def __repr__(self) -> str:
        videos, tracks = len(self.videos), sum(video.tracks for video in self.catalog.videos.values())
        return f"<Result {self.path}: {videos:,} video{'s' * (videos != 1)}, {tracks:,} track{'s' * (tracks != 1)}>"

    @property
    def videos(self) -> list[str]:
        return sorted([*self.catalog.videos, *self.uncommitted])

    @checked
    def table(self, name: str, columns: list[str] | tuple[str, ...] | None = None) -> pa.Table:
        """A whole table: `landmarks`, `frames`, `tracks`, `videos`, `people` or `corrections`."""
        schemas = self.manifest.upgraded().schemas | {PEOPLE: SCHEMA, CORRECTIONS: corrections.SCHEMA}
        if name not in schemas:
            raise UsageError(f"there is no table {name!r}; there are {', '.join(schemas)}")
        schema = schemas[name]
        for column in columns or ():
            check_argument("each column", column, str)
            if column not in schema.names:
                raise UsageError(f"{name} has no column {column!r}; it has {', '.join(schema.names)}")
        self.require_commits()
        wanted = pa.schema([schema.field(column) for column in columns or schema.names], schema.metadata)
        if name == PEOPLE:
            return wanted.empty_table() if self.people_table is None else widened(self.people_table.rows, wanted)
        if name == CORRECTIONS:
            return widened(corrections.read_corrections(self.path).rows, wanted)
        groups = [
            widened(rows, wanted)
            for stem, videos in self.catalog.by_part().items()
            for rows in _read(self.catalog.part(stem), name, wanted.names, videos)
        ]
        return concatenated(groups, wanted)

    @checked
    def load(self, video: str | None = None) -> VideoTracks:
        """One video as numpy arrays. The name may be left out where the result holds only one."""
        if video is None and len(self.videos) == 1:
            (video,) = self.videos
        if video in self.uncommitted:
            raise self.uncommitted[video]
        if video is None or video not in self.catalog.videos:
            self.require_commits()
            raise self._no_such_video(video)
        return StoredVideo(self.catalog.part(self.catalog.videos[video].stem), video).load()

    @checked
    def people(self, video: str) -> dict[int, Person]:
        """The person of each of the video's tracks that has one."""
        if video not in self.catalog.videos:
            raise self._no_such_video(video)
        return dict(self._people_by_video.get(video, {}))

    @cached_property
    def people_table(self) -> PeopleTable | None:
        """With only the rows that describe these videos as they are now. None until anyone is grouped or named."""
        people = read_people(self.path)
        return people and people._replace(rows=still_true(people.rows, self.catalog.digests()))

    @cached_property
    def _people_by_video(self) -> dict[str, dict[int, Person]]:
        return {} if self.people_table is None else by_video(self.people_table.rows)

    def __iter__(self) -> Iterator[VideoTracks]:
        return map(self.load, self.videos)

    @checked
    def damage(self, verify: bool = False) -> list[Damage]:
        """Missing and cut files, rows that no commit accounts for, and with `verify`, whatever reading it all shows."""
        return find_damage(self.catalog, read_everything=verify)

    def require_commits(self) -> None:
        """Raise if a `videos` file is lost, since any answer about the whole result would leave videos out."""
        for damage in (*self.uncommitted.values(), *self.catalog.unreadable.values()):
            raise damage

    def _no_such_video(self, video: str | None) -> UsageError:
        return UsageError(f"{self.path} has no video {video!r}; its videos include {', '.join(self.videos[:3])}")


def _read(part: Part, table: str, columns: list[str], videos: list[str]) -> list[pa.Table]:
    """Every page's checksum is verified. The digests are too, where every column is read."""
    stored = [name for name in part.manifest.columns[table] if name == "video" or name in columns]
    committed = set(videos)
    with reporting_damage(part, videos):
        groups = [only_videos(rows, committed) for rows in part.row_groups(table, stored)]
        if table in ROW_TABLES and stored == part.manifest.columns[table]:
            tallies: dict[str, RowTally] = defaultdict(RowTally)
            for rows in groups:
                tally_by_video(rows, tallies)
            rows_of = part.video_rows()
            if not all(video in rows_of and tallies[video].matches(table, rows_of[video]) for video in videos):
                raise DamagedFile(part.file(table), OTHER_ROWS)
    return groups
