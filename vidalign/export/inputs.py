"""What an export goes through: the videos of a result, or the photos of `align`'s table."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

from vidalign.engine.progress import Problem
from vidalign.engine.units import Context, Unit
from vidalign.errors import InputError
from vidalign.geometry.arrays import Array
from vidalign.jobs.result_videos import ResultVideos
from vidalign.sources.kinds import VIDEO_ENDINGS, ending_of
from vidalign.sources.names import file_of
from vidalign.sources.source import Location, Source, local_path, source_at
from vidalign.sources.state import FileState
from vidalign.store.arrays import Landmarks
from vidalign.store.keys import digest
from vidalign.store.layout import CORRECTIONS, EMBEDDINGS, PEOPLE, PLACES, UNDO
from vidalign.store.photo_table import PhotoTable
from vidalign.store.result import Result
from vidalign.store.result_video import CHANGED, ResultVideo, result_files
from vidalign.store.schema import TABLES

Opened = TypeVar("Opened", covariant=True)


class Rows(Protocol[Opened]):
    """Picklable. A worker opens it."""

    def open(self, unit: Unit, context: Context) -> Opened: ...


class Stored(NamedTuple, Generic[Opened]):
    """What is stored of one input."""

    rows: Rows[Opened]
    digest: str  # which changes when the rows do
    state: FileState  # of its file
    owners: tuple[str, ...]  # by which an earlier export is known to have come from here


class ExportInputs(Protocol[Opened]):
    names: list[str]
    file_names: dict[str, str]  # what each one's exported files begin with
    files: list[Source]  # that workers read
    own_folders: list[Source]  # that no export may write into
    when_changed: str

    def weight(self, name: str) -> int: ...

    def path(self, name: str) -> Source: ...

    def problems(self, name: str) -> list[Problem]: ...

    def stored(self, name: str) -> Stored[Opened] | None:
        """None if it has no rows. It is asked for in the order of the names."""


class Videos(ResultVideos):
    when_changed = CHANGED

    def __init__(self, result: Result, root: Location | None) -> None:
        super().__init__(result, root)
        has_sequences = result.manifest.settings["sequences"] is not None  # A dot in a folder's name ends nothing.
        self.file_names = export_names(
            result.videos, lambda video: has_sequences and ending_of(video) not in VIDEO_ENDINGS
        )
        self.files = result_files(result.path)
        self.own_folders = [result.path / name for name in (*TABLES, PEOPLE, PLACES, EMBEDDINGS, CORRECTIONS, UNDO)]
        self.root, self.place = self._root, str(result.path.resolve())

    def stored(self, name: str) -> Stored[ResultVideo] | None:
        if (rows := self.rows(name)) is None:
            return None
        committed = self.committed[name]
        # The second owner is for a result that was deleted and made again, in the same place from the same file.
        owners = self.result.manifest.result_id, digest(ascii([self.place, str(self.path(name))]))
        # Format 1 has no digests, but a video that is tracked again always moves to another part.
        return Stored(rows, committed.rows_digest or committed.stem, committed.state, owners)


class Photo(NamedTuple):
    faces: Landmarks
    path: Source | None = None

    def open(self, unit: Unit, context: Context) -> "Photo":
        return Photo(self.faces, unit.path)

    def picture(self) -> Array:
        """Upright BGR."""
        from vidalign.media.photo import read_photo_in_worker

        assert self.path is not None
        try:
            return read_photo_in_worker(self.path, colour=True)
        except InputError as error:
            if error.code == "missing":
                raise InputError(
                    "missing", f"it is not at {self.path}; say where the photos are with --root"
                ) from error
            raise


class Photos:
    when_changed = "it has changed since it was aligned; run `vidalign align` again"

    def __init__(self, path: Location, root: Location | None) -> None:
        self.table = PhotoTable(Path(local_path(path)))
        self.names, self.file_names = list(self.table.states), export_names(list(self.table.states))
        self.files: list[Source] = []
        self.own_folders: list[Source] = []
        self.owners = (digest(ascii(str(self.table.path.resolve()))),)
        self._root = source_at(self.table.find_root(None if root is None else source_at(root)))
        self._unread = iter(self.table)

    def weight(self, name: str) -> int:
        return 1

    def path(self, name: str) -> Source:
        return file_of(self._root, name)

    def problems(self, name: str) -> list[Problem]:
        return []

    def stored(self, name: str) -> Stored[Photo]:
        faces = next(faces for photo, faces in self._unread if photo == name)
        state = self.table.states[name]
        if state.bytes is None:  # The table is older than format 3, and can only go by the photo as it is now.
            state = FileState.of(self.path(name))
        rows = digest(ascii([column.tobytes() for column in vars(faces).values()]))
        return Stored(Photo(faces), rows, state, self.owners)


def export_names(inputs: list[str], keeps_ending: Callable[[str], bool] = lambda name: False) -> dict[str, str]:
    """Each name without its ending, unless two would then share one, on any file system."""
    stems = {name: name if keeps_ending(name) else os.path.splitext(name)[0] for name in inputs}
    while True:
        uses = Counter(stem.casefold() for stem in stems.values())
        clashing = [name for name, stem in stems.items() if uses[stem.casefold()] > 1 and stem != name]
        if not clashing:
            return stems
        stems |= {name: name for name in clashing}
