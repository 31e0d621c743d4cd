"""How quickly the review page answers, in Chromium: figures for docs/figures.md."""

import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

import vidalign
from bench.common import CACHE, clip, main, table
from tests.review.browsing import Reviewer, chromium, review_command
from vidalign.store.layout import new_stem, table_file
from vidalign.store.part import PartWriter
from vidalign.store.publisher import BATCH_VIDEOS
from vidalign.store.schema import ROW_TABLES, TABLES, with_column

FULL_HD = 1920, 1080
# From each key or release of the pointer, the milliseconds until its effect has been painted.
STOPWATCH = """async () => {
    const { on, state } = await import("./state.js");
    let since = null;
    window.timings = [];
    for (const kind of ["keydown", "pointerup"]) addEventListener(kind, (event) => since = event.timeStamp, true);
    on("frame", () => {
        if (since === null || state.shown.row !== state.row) return;
        const started = since;
        since = null;
        requestAnimationFrame(() => setTimeout(() => timings.push(performance.now() - started)));
    });
}"""


def _timed(reviewer: Reviewer, act, times: int, pause: float) -> list[str]:
    """`pause` is the seconds that a person would take between two acts."""
    timings = []
    for number in range(times):
        reviewer.page.evaluate("timings.length = 0")
        act(number)
        reviewer.until("timings.length")
        timings.append(reviewer.page.evaluate("timings[0]"))
        time.sleep(pause)
    return _median_and_worst(timings)


def _median_and_worst(timings: list[float]) -> list[str]:
    return [f"{np.median(timings):.0f}", f"{max(timings):.0f}"]


def _timing_reviewer(browser, address: str) -> Reviewer:
    reviewer = Reviewer(browser, address, FULL_HD)
    reviewer.page.evaluate(STOPWATCH)
    time.sleep(2)  # A first look at the page.
    return reviewer


def _drag_a_point(reviewer: Reviewer, number: int) -> None:
    point = np.array(reviewer.state(f"state.shown.faces.find((face) => face.track === state.track).points[{number}]"))
    reviewer.drag(point, point + 8, seconds=0.7)


def _in_one_video(browser, name: str, folder: Path) -> dict[str, list[str]]:
    vidalign.track_videos(clip(name), folder / name, placement=vidalign.Placement(1))
    with review_command(folder / name) as address:
        reviewer = _timing_reviewer(browser, address)
        reviewer.go_to(reviewer.state("state.video.numbers.length") - 45)
        reviewer.press("z")
        time.sleep(2)
        found = {
            "A step on": _timed(reviewer, lambda _: reviewer.press("ArrowRight"), 25, 0.15),
            "A step back": _timed(reviewer, lambda _: reviewer.press("ArrowLeft"), 50, 0.15),
            "Dragging a point": _timed(reviewer, lambda number: _drag_a_point(reviewer, 4 + 4 * number), 3, 0.2),
            "Check, split, drop": _timed(reviewer, lambda number: reviewer.press("csx"[number]), 3, 0.2),
        }
        reviewer.page.close()
    return found


def one_video() -> None:
    """Milliseconds from a key or a release to the painted effect, in 1080p, zoomed on a face: median and worst."""
    names = {"H.264, a crowd": "crowd_walking_1080p", "HEVC, one face": "portrait_1080p_hevc"}
    with tempfile.TemporaryDirectory(dir=CACHE) as folder, chromium() as browser:
        found = [_in_one_video(browser, name, Path(folder)) for name in names.values()]
    table(["", *names], [[act, *(", ".join(one[act]) for one in found)] for act in found[0]])


def _many_videos(folder: Path, count: int) -> Path:
    """One short video's rows under many names, in parts of the size that `track` commits, and links to its file."""
    videos, out = folder / "videos", folder / "out"
    videos.mkdir()
    shutil.copy(clip("wink_1"), videos / "0.mp4")
    vidalign.track_videos(videos, out, root=videos, placement=vidalign.Placement(1))
    result = vidalign.Result(out)
    (row,), tables = result.table("videos").to_pylist(), {name: result.table(name) for name in ROW_TABLES}
    for first in range(1, count, BATCH_VIDEOS):
        stem = new_stem()
        with PartWriter({name: table_file(out, name, stem) for name in TABLES}, result.manifest) as part:
            for video in (f"{number}.mp4" for number in range(first, min(count, first + BATCH_VIDEOS))):
                (videos / video).hardlink_to(videos / "0.mp4")
                named = {name: with_column(rows, "video", [video] * len(rows)) for name, rows in tables.items()}
                part.add(row | {"video": video}, named)
    return out


def _opening(browser, out: Path) -> float:
    started = time.perf_counter()
    with review_command(out) as address, closing(Reviewer(browser, address, FULL_HD).page):
        return 1000 * (time.perf_counter() - started)


def many_videos() -> None:
    """A result of 10,000 videos that has not been compacted, in milliseconds."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder, chromium() as browser:
        out = _many_videos(Path(folder), 10_000)
        openings = _median_and_worst([_opening(browser, out) for _ in range(3)])
        with review_command(out) as address:
            reviewer = _timing_reviewer(browser, address)
            reviewer.go_to(5)
            corrections = _timed(reviewer, lambda number: reviewer.press("csx"[number]), 3, 1.0)
    rows = {"From the command's start to the list and the first frame": openings, "Check, split, drop": corrections}
    table(["", "Median", "Worst"], ([act, *timings] for act, timings in rows.items()))


if __name__ == "__main__":
    main(one_video, many_videos)
