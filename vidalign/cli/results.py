"""`info` and `compact`."""

import sys
from collections import Counter

import vidalign
from vidalign.cli.shared import Folder, ResultFolder, counted, stoppable

LISTED = 50  # problems; the table `videos` has them all


def info(out: ResultFolder) -> None:
    """Say what a result holds, and how it was made."""
    from vidalign.engine.inputs import local_path
    from vidalign.engine.progress import printable

    result = vidalign.Result(local_path(out))
    videos = result.table(
        "videos", ["video", "status", "error", "frames", "duration", "tracks", "vidalign_version"]
    ).to_pylist()
    statuses = Counter(video["status"] for video in videos)
    frames, seconds, tracks = (sum(video[name] or 0 for video in videos) for name in ("frames", "duration", "tracks"))
    tally = ", ".join(f"{statuses[status]:,} {status}" for status in ("ok", "damaged", "failed"))
    lines = {
        "videos": f"{len(videos):,} ({tally})",
        "frames": f"{frames:,} ({seconds:,.1f} s)",
        "tracks": f"{tracks:,}",
        "points": result.manifest.points,
        "root": result.catalog.find_root(result.manifest, None),
        "format": result.manifest.format_version,
        "vidalign": ", ".join(sorted({video["vidalign_version"] for video in videos})),
        **{name: "default" if value is None else value for name, value in result.manifest.settings.items()},
    }
    for name, value in lines.items():
        print(printable(f"{name:<16} {value}"))
    problems = [video for video in videos if video["error"]]
    for video in problems[:LISTED]:
        print(printable(f"{video['video']}: {video['status']}: {video['error']}"))
    if len(problems) > LISTED:
        print(f"... and {len(problems) - LISTED:,} more, in the table `videos`")


def compact(out: ResultFolder, output: Folder) -> None:
    """Copy a result into a few large files."""
    from vidalign.engine.inputs import local_path
    from vidalign.errors import writing_to

    with stoppable("nothing was written"), writing_to(output):
        result = vidalign.compact_result(local_path(out), local_path(output))
    print(f"{counted(len(result.videos), 'video')} in {counted(len(result.stems()), 'file')} a table.", file=sys.stderr)
