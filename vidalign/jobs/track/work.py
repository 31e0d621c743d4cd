"""The kinds of work that tracking a video is made of, and what each gives back.

The parent process handles these without importing the decoder or the kernels, which would delay every start.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vidalign.settings import Settings
from vidalign.sources.source import Source
from vidalign.sources.state import FileState, file_digest
from vidalign.store.corrections import Corrections
from vidalign.store.keys import digest
from vidalign.store.layout import Folder
from vidalign.store.manifest import Manifest
from vidalign.store.staged import StagedVideo
from vidalign.store.undo import Applied

if TYPE_CHECKING:
    from vidalign.media.excerpt import Excerpt

SEGMENT_TABLES = ("frames", "landmarks")
SPLIT_FROM = 1.5  # times `segment_seconds`: a longer video is tracked in segments


class TrackingSetup(NamedTuple):
    """What every unit of a job shares."""

    settings: Settings
    manifest: Manifest
    scratch: Path
    corrections: Corrections = Corrections()  # to the rows of the job's videos


class Segment(NamedTuple):
    name: str  # a digest of all that its rows depend on, so that a kept segment is reused only where it is the same
    excerpt: "Excerpt"  # its own frames, with a warm-up before them and a look ahead after
    first_frame: int
    next_frame: int | None  # the following segment's first

    def file(self, folder: Folder, ending: str) -> Folder:
        return folder / f"{self.name}.{ending}"

    def report(self, folder: Source) -> dict[str, Any] | None:
        """What the worker wrote about it; None unless it is finished, and its files are as that worker left them."""
        try:
            checksum, text = self.file(folder, "json").read_bytes().decode().split("\n", 1)
            return json.loads(text) if checksum.strip() == self._checksum(folder, text) else None
        except (OSError, ValueError):
            return None

    def report_text(self, folder: Source, report: dict[str, Any]) -> str:
        text = json.dumps(report)
        return f"{self._checksum(folder, text)}\n{text}"

    def _checksum(self, folder: Source, text: str) -> str:
        return digest(text + "".join(file_digest(self.file(folder, table)) for table in SEGMENT_TABLES))


@dataclass(frozen=True)
class NewVideoWork:
    """Track a video; or, if it is long, plan its segments."""


@dataclass(frozen=True)
class WholeVideoWork:
    """Track a video as one unit, decoding it from its start. Also the answer of any work that finds this necessary."""

    reason: str


@dataclass(frozen=True)
class SegmentWork:
    """Track one segment, and leave its rows in `folder` under its own shot and track numbers."""

    segment: Segment
    folder: Path


@dataclass(frozen=True)
class JoinWork:
    """Renumber the finished segments into one video."""

    state: FileState
    segments: list[Segment]
    folder: Path


class SegmentPlan(NamedTuple):
    state: FileState
    segments: list[Segment]


@dataclass(frozen=True)
class SegmentDone:
    pass


class TrackedVideo(NamedTuple):
    staged: StagedVideo
    crowded: bool  # `max_faces` dropped faces
    applied: Sequence[Applied] = ()


TrackingWork = NewVideoWork | WholeVideoWork | SegmentWork | JoinWork
TrackingOutcome = TrackedVideo | SegmentPlan | SegmentDone | WholeVideoWork
