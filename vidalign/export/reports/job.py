"""`vidalign report`: one self-contained page about a run."""

import json
import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from vidalign.arguments import checked
from vidalign.engine.driver import Job, drive
from vidalign.engine.progress import Problem, Tally
from vidalign.engine.units import Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.export.reports.totals import CollectionTotals
from vidalign.export.reports.tracks import Item
from vidalign.export.reports.video import Described, DescribeVideo, Detail, VideoWork
from vidalign.files import replacing
from vidalign.jobs.result_videos import ResultVideos, opened
from vidalign.jobs.summary import Summary
from vidalign.jobs.track.provenance import terms_of
from vidalign.sources.names import escape
from vidalign.sources.source import Location, local_path
from vidalign.store.result import Result

MARK = b'<meta name="generator" content="vidalign">'
COLUMNS = ["video", "status", "error", "width", "height", "frames", "duration"]
SCRIPTS = "dom.js", "timeline.js", "page.js", "overview.js", "videos.js", "people.js"
FULL_DETAIL_UP_TO = 500  # videos; past it, pictures and curves shrink so that the page stays light
FULL = Detail(side=96, steps=200, worst_pictures=True, action_units=True)
BRIEF = Detail(side=56, steps=32, worst_pictures=False, action_units=False)


@checked
def write_report(
    out: Location | Result, destination: Location, *, root: Location | None = None, placement: Placement | None = None
) -> Summary:
    result, target, placement = opened(out), Path(local_path(destination)), placement or Placement()
    if target.exists() and not _is_report(target):
        raise UsageError(f"{destination}: exists, and is not a vidalign report; choose another name")
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        job = ReportJob(ResultVideos(result, root), target)
        return drive(job, replace(placement, shard=None), Summary())  # There is one page for all the videos.


class ReportJob(Job[VideoWork, Described]):
    def __init__(self, videos: ResultVideos, target: Path) -> None:
        self._videos, self._result, self._target = videos, videos.result, target
        self._items, self._totals = listed_videos(videos), CollectionTotals()
        self._detail = FULL if len(self._items) <= FULL_DETAIL_UP_TO else BRIEF
        self.task = DescribeVideo(self._result.path, self._result.manifest.ibug, self._detail)
        self.names = self._items

    def plan(self, video: str) -> Unit[VideoWork] | Tally:
        if (rows := self._videos.rows(video)) is None:
            return Tally(problems=self._problems(video))
        return Unit(video, self._videos.path(video), VideoWork(rows, self._result.people(video)))

    def finish(self, unit: Unit[VideoWork], described: Described) -> Tally:
        item = self._items[unit.name]
        item |= described.item
        self._totals.add(unit.name, described.totals)
        return Summary(frames=item["frames"], tracks=len(item["tracks"]), problems=self._problems(unit.name))

    def fail(self, unit: Unit[VideoWork], error: InputError) -> Tally:
        self._items[unit.name]["note"] = str(error)
        return Tally(problems=self._problems(unit.name))

    def conclude(self) -> Tally:
        result = self._result
        data = {
            "name": escape(result.path.name),
            "settings": result.manifest.settings,
            "steps": self._detail.steps,
            "terms": terms_of(result.manifest).sentence,
            "spread": self._totals.spread(),
            "people": None if result.people_table is None else self._totals.people(),
            "videos": list(self._items.values()),
        }
        with replacing(self._target) as partial:
            partial.write_text(_page(data), "utf-8")
        return Summary(files=1)

    def _problems(self, video: str) -> list[Problem]:
        item = self._items[video]
        when_tracked = [Problem(video, item["status"], item["error"])] if item["error"] else []
        return [*when_tracked, Problem(video, "failed", item["note"])] if "note" in item else when_tracked


def listed_videos(videos: ResultVideos) -> dict[str, Item]:
    """By name."""
    items: dict[str, Item] = {}
    for stem, names in videos.result.catalog.by_part().items():
        rows = videos.result.catalog.part(stem).video_rows()
        items |= {name: {column: rows[name][column] for column in COLUMNS} for name in names if name in rows}
    for name in set(videos.names) - set(videos.committed):
        ((_, status, reason),) = videos.problems(name)
        items[name] = dict.fromkeys(COLUMNS) | {"video": name, "status": status, "error": reason}
    return dict(sorted(items.items()))


def _page(data: dict[str, Any]) -> str:
    """The data travels as JSON without a `<`, and the script sets only text, so no file name can become markup."""
    folder = files("vidalign.export.reports")
    script = "\n".join((folder / name).read_text("utf-8") for name in SCRIPTS)
    script = re.sub(r"(?m)^import .*", "", script)  # They have become one module.
    page = (folder / "page.html").read_text("utf-8").replace("{{script}}", script)
    page = page.replace("{{style}}", (folder / "common.css").read_text("utf-8"))
    return page.replace("{{data}}", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK in file.read(512)
