"""In a worker: hands each kind of tracking work to the function that does it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from vidalign.engine.units import Access, Context, Unit
from vidalign.jobs.work import (
    JoinWork,
    NewVideoWork,
    SegmentWork,
    TrackingOutcome,
    TrackingSetup,
    TrackingWork,
    WholeVideoWork,
)
from vidalign.settings import Settings


def model_files(settings: Settings) -> dict[str, Path]:
    """The user's own model and detector. Every node has the built-in models."""
    files = {"model": settings.model, "detector": settings.detector}
    return {name: path for name, path in files.items() if not isinstance(path, str | None)}


def with_files_here(settings: Settings, context: Context) -> Settings:
    """Naming copies of those that this machine can read."""
    copies: dict[str, Any] = {name: context.disk.copy(path) for name, path in model_files(settings).items()}
    return replace(settings, **copies) if copies else settings


@dataclass(frozen=True)
class TrackingTask:
    setup: TrackingSetup
    compiles: ClassVar = True

    @property
    def access(self) -> Access:
        return Access(model_files(self.setup.settings).values(), [self.setup.scratch])

    def __call__(self, unit: Unit[TrackingWork], context: Context) -> TrackingOutcome:
        # Imported here, since the parent process makes the task and needs no decoder or kernel.
        from vidalign.jobs.segments import join_segments, track_segment
        from vidalign.jobs.whole_video import start_video, track_whole_video
        from vidalign.media.excerpt import CannotSeek

        setup = self.setup._replace(settings=with_files_here(self.setup.settings, context))
        try:
            match unit.work:
                case NewVideoWork():
                    return start_video(setup, unit.name, unit.path, context)
                case WholeVideoWork():
                    return track_whole_video(setup, unit.name, unit.path, context)
                case SegmentWork():
                    return track_segment(setup, unit.name, unit.path, unit.work, context)
                case JoinWork():
                    return join_segments(setup, unit.name, unit.path, unit.work, context)
        except CannotSeek as reason:
            return WholeVideoWork(str(reason))
