"""`vidalign report`: one self-contained page about a run."""

import json
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

from vidalign.arguments import checked
from vidalign.engine.progress import Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.units import Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.export.job import lost_commits, open_for_export, source_root
from vidalign.export.reports.totals import CollectionTotals
from vidalign.export.reports.video import Described, DescribeVideo, Detail, Item, VideoWork
from vidalign.files import replacing
from vidalign.jobs.provenance import terms_of
from vidalign.sources.names import escape, file_of
from vidalign.sources.source import Location, local_path
from vidalign.store.result import Result

MARK = b'<meta name="generator" content="vidalign">'
COLUMNS = ["video", "status", "error", "width", "height", "frames", "duration"]
SCRIPTS = "page.js", "overview.js", "videos.js", "people.js"
FULL_DETAIL_UP_TO = 500  # videos; past it, pictures and curves shrink so that the page stays light
FULL, BRIEF = Detail(96, 200, True), Detail(56, 32, False)


@checked
def write_report(
    out: Location | Result, destination: Location, *, root: Location | None = None, placement: Placement | None = None
) -> Summary:
    result, target, placement = open_for_export(out), Path(local_path(destination)), placement or Placement()
    if target.exists() and not _is_report(target):
        raise UsageError(f"{destination}: exists, and is not a vidalign report; choose another name")
    videos, videos_root = _listed_videos(result), source_root(result, root)
    detail = FULL if len(videos) <= FULL_DETAIL_UP_TO else BRIEF
    summary = Summary(inputs=len(videos), files=1)
    summary.problems = [Problem(video, row["status"], row["error"]) for video, row in videos.items() if row["error"]]
    progress = Progress(summary, len(videos), placement.progress)
    totals = CollectionTotals()

    def on_end(unit: Unit[VideoWork], outcome: Described | InputError) -> None:
        row = videos[unit.name]
        if isinstance(outcome, InputError):
            row["note"] = str(outcome)
        else:
            row |= outcome.item
            totals.add(unit.name, outcome.totals)
        summary.frames += row["frames"]
        summary.tracks += len(row.get("tracks", ()))
        progress.finished(Problem(unit.name, "failed", row["note"]) if "note" in row else None)

    readable = (video for video, row in videos.items() if row["status"] != "failed")
    units = (
        Unit(
            video,
            file_of(videos_root, video),
            1,
            VideoWork(result.catalog.videos[video].stem, result.people(video)),
        )
        for video in readable
    )
    with writing_to(target), closing(progress):
        target.parent.mkdir(parents=True, exist_ok=True)
        run_units(DescribeVideo(result.path, result.manifest, detail), units, on_end, placement, progress)
        data = {
            "name": escape(result.path.name),
            "settings": result.manifest.settings,
            "steps": detail.steps,
            "terms": terms_of(result.manifest).sentence,
            "spread": totals.spread(),
            "people": None if result.people_table is None else totals.people(),
            "videos": [videos[video] for video in sorted(videos)],
        }
        with replacing(target) as partial:
            partial.write_text(_page(data), "utf-8")
    return summary


def _listed_videos(result: Result) -> dict[str, Item]:
    videos: dict[str, Item] = {}
    for stem, names in result.catalog.by_part().items():
        rows = result.catalog.part(stem).video_rows()
        videos |= {name: {column: rows[name][column] for column in COLUMNS} for name in names if name in rows}
    for name, status, reason in lost_commits(result):
        videos[name] = dict.fromkeys(COLUMNS) | {"video": name, "status": status, "error": reason}
    return videos


def _page(data: dict[str, Any]) -> str:
    """The data travels as JSON without a `<`, and the script sets only text, so no file name can become markup."""
    folder = files("vidalign.export.reports")
    script = "\n".join((folder / name).read_text("utf-8") for name in SCRIPTS)
    page = (folder / "page.html").read_text("utf-8").replace("{{script}}", script)
    return page.replace("{{data}}", json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK in file.read(512)
