"""In a worker: hands each kind of tracking work to the function that does it."""

from dataclasses import dataclass

from vidalign.engine.units import Context, Unit
from vidalign.jobs.work import (
    JoinWork,
    NewVideoWork,
    SegmentWork,
    TrackingOutcome,
    TrackingSetup,
    TrackingWork,
    WholeVideoWork,
)


@dataclass(frozen=True)
class TrackingTask:
    setup: TrackingSetup

    def __call__(self, unit: Unit[TrackingWork], context: Context) -> TrackingOutcome:
        # Imported here, since the parent process makes the task and needs no decoder or kernel.
        from vidalign.jobs.segments import join_segments, track_segment
        from vidalign.jobs.whole_video import start_video, track_whole_video
        from vidalign.media.excerpt import CannotSeek

        try:
            match unit.work:
                case NewVideoWork():
                    return start_video(self.setup, unit.name, unit.path, context)
                case WholeVideoWork():
                    return track_whole_video(self.setup, unit.name, unit.path, context)
                case SegmentWork():
                    return track_segment(self.setup, unit.name, unit.path, unit.work, context)
                case JoinWork():
                    return join_segments(self.setup, unit.name, unit.path, unit.work, context)
        except CannotSeek as reason:
            return WholeVideoWork(str(reason))
