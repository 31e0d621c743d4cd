"""Reads a result back. Rows that were never committed are left out."""

from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import pyarrow as pa

from vidalign.errors import UsageError, VidalignError
from vidalign.store.arrays import Frames, Landmarks, VideoTracks
from vidalign.store.catalog import Catalog, table_file
from vidalign.store.manifest import Manifest
from vidalign.store.reading import row_groups
from vidalign.store.schema import TABLES


class Result:
    """The videos that a result folder had committed when it was opened."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.manifest = Manifest.read(Path(path))
        self.catalog = Catalog(self.path)
        self.catalog.refresh()

    @property
    def videos(self) -> list[str]:
        return sorted(self.catalog.entries)

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """A whole table: `landmarks`, `frames`, `tracks` or `videos`."""
        if name not in TABLES:
            raise UsageError(f"there is no table {name!r}; there are {', '.join(TABLES)}")
        empty = self.manifest.schemas()[name].empty_table()
        wanted = columns or empty.column_names
        read = list(dict.fromkeys(["video", *wanted]))
        groups = (
            group
            for stem, videos in self.stems()
            for group in row_groups(table_file(self.path, name, stem), read, videos)
        )
        return pa.concat_tables(table.select(wanted) for table in (empty, *groups))

    def stems(self) -> list[tuple[str, list[str]]]:
        """Each set of files, with the videos that it holds."""
        held = defaultdict(list)
        for video in self.videos:
            held[self.catalog.entries[video].stem].append(video)
        return list(held.items())

    def load(self, video: str | None = None) -> VideoTracks:
        """One video as numpy arrays. The name may be left out where the result holds only one."""
        if video is None and len(self.catalog.entries) == 1:
            (video,) = self.catalog.entries
        if video is None or video not in self.catalog.entries:
            raise UsageError(f"{self.path} has no video {video!r}; its videos include {', '.join(self.videos[:3])}")
        return load_video(self.path, self.manifest, self.catalog.entries[video].stem, video)

    def __iter__(self) -> Iterator[VideoTracks]:
        return map(self.load, self.videos)


def load_video(out: Path, manifest: Manifest, stem: str, video: str) -> VideoTracks:
    # `videos` is read last. A job that replaces the video changes it first, so if it is intact, the rest was.
    try:
        landmarks, frames, tracks, videos = (
            pa.concat_tables([schema.empty_table(), *row_groups(table_file(out, name, stem), videos=[video])])
            for name, schema in manifest.schemas().items()
        )
    except FileNotFoundError as error:
        raise VidalignError(f"{error.filename}: gone while {video} was being read; open the result again") from error
    if not len(videos):
        raise VidalignError(f"{video} was tracked again while it was being read; open the result again")
    return VideoTracks(videos.to_pylist()[0], Frames.of(frames), Landmarks.of(landmarks), tracks.to_pylist())
