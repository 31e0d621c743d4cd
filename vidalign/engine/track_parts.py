"""The parts that tracking a video can be split into, and what each gives back.

The parent process handles these without importing the decoder or the kernels, which would delay every start.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from vidalign.engine.units import Context, Unit
from vidalign.settings import Settings
from vidalign.store.keys import FileState
from vidalign.store.manifest import Manifest
from vidalign.store.publisher import Staged


class Unsplit(NamedTuple):
    """Track the whole video, however long. Also the answer of a part that found seeking inexact."""

    reason: str


class Piece(NamedTuple):
    """Track one segment, and stage its rows in `folder` under its own frame, shot and track numbers."""

    name: str  # tells the file's content and the range
    segment: bytes  # pickled
    folder: Path | None = None

    def file(self, ending: str) -> Path:
        assert self.folder is not None
        return self.folder / f"{self.name}.{ending}"

    @property
    def done(self) -> bool:
        return self.file("json").exists()


class Join(NamedTuple):
    """Renumber the staged pieces into one video. Also the answer of a unit that found its video long."""

    state: FileState
    pieces: list[Piece]


class Tracked(NamedTuple):
    staged: Staged
    crowded: bool  # `max_faces` dropped faces


@dataclass(frozen=True)
class TrackTask:
    settings: Settings
    manifest: Manifest
    scratch: Path

    def __call__(self, unit: Unit, context: Context) -> Any:
        from vidalign.engine import track_segments, track_video

        if isinstance(unit.part, Piece):
            return track_segments.track_piece(self, unit, context)
        if isinstance(unit.part, Join):
            return track_segments.join_pieces(self, unit, context)
        return track_video.track_unit(self, unit, context)
