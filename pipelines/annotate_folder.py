"""Track a folder, draw the tracks on each video, and write a page about the run.

Usage: python pipelines/annotate_folder.py VIDEOS WORK
"""

import sys
from pathlib import Path

import vidalign


def annotate(videos: Path, work: Path) -> None:
    placement = vidalign.Placement(progress=True)
    summary = vidalign.track_videos(videos, work / "tracks", placement=placement, root=videos)
    vidalign.render_videos(work / "tracks", work / "overlays", placement=placement)
    vidalign.write_report(work / "tracks", work / "report.html", placement=placement)
    print(f"{summary.inputs} videos, {len(summary.problems)} with problems: see {work / 'report.html'}")


if __name__ == "__main__":
    annotate(*map(Path, sys.argv[1:]))
