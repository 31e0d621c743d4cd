"""In a worker: hands each kind of tracking work to the function that does it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from vidalign.engine.units import Access, Context, Unit
from vidalign.jobs.track.work import (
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
        from vidalign.jobs.track.video_work import VideoWorker
        from vidalign.media.excerpt import CannotSeek

        setup = self.setup._replace(settings=with_files_here(self.setup.settings, context))
        worker = VideoWorker(setup, unit.name, unit.path, context)
        try:
            match unit.work:
                case NewVideoWork():
                    return worker.track(may_seek=True)
                case WholeVideoWork():
                    return worker.track(may_seek=False)
                case SegmentWork():
                    return worker.track_segment(unit.work)
                case JoinWork():
                    return worker.join(unit.work)
        except CannotSeek as reason:
            return WholeVideoWork(str(reason))
