"""The videos of a result as inputs, for `people`, the report and the exports."""

from typing import NamedTuple

from vidalign.engine.progress import Problem
from vidalign.engine.units import Context, Unit
from vidalign.sources.names import file_of
from vidalign.sources.source import Location, Source, source_at
from vidalign.store.part import Part
from vidalign.store.result import Result
from vidalign.store.result_video import ResultVideo


class VideoRows(NamedTuple):
    """Where a worker finds a video's rows."""

    part: Part

    def open(self, unit: Unit, context: Context) -> ResultVideo:
        return ResultVideo(self.part._replace(out=context.disk.readable(self.part.out)), unit.name, unit.path, context)


class ResultVideos:
    """The videos of a result as the inputs of a job, even those whose rows are lost."""

    def __init__(self, result: Result, root: Location | None) -> None:
        self.result, self.committed = result, result.catalog.videos
        self._root = source_at(result.catalog.find_root(None if root is None else source_at(root)))
        # Where not even the names of its videos are left, a lost `videos` file stands for them.
        named = {damage.path for damage in result.uncommitted.values()}
        nameless = [damage for damage in result.catalog.unreadable.values() if damage.path not in named]
        self._lost = result.uncommitted | {damage.path.name: damage for damage in nameless}
        self.names = [*self._lost, *sorted(self.committed)]

    def weight(self, video: str) -> int:
        return 0 if video in self._lost else self.committed[video].state.bytes or 0

    def path(self, video: str) -> Source:
        return file_of(self._root, video)

    def rows(self, video: str) -> VideoRows | None:
        """None for a video that has none."""
        if video in self._lost or self.committed[video].status == "failed":
            return None
        return VideoRows(self.result.catalog.part(self.committed[video].stem))

    def problems(self, video: str) -> list[Problem]:
        """What was wrong with it before this job."""
        if video in self._lost:
            return [Problem(video, "failed", str(self._lost[video]))]
        status = self.committed[video].status
        return [] if status == "ok" else [Problem(video, status, "as found when it was tracked; see `vidalign info`")]


def opened(out: Location | Result) -> Result:
    return out if isinstance(out, Result) else Result(out)
