"""`track` and `align`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import vidalign
from vidalign.cli.shared import (
    DetectorFile,
    MinFace,
    ModelDir,
    Ray,
    Refine,
    Root,
    Shard,
    Workers,
    conclude,
    counted,
    placed,
    stoppable,
)
from vidalign.settings import Settings


def track(
    output: Annotated[str, Option("-o", "--output", metavar="OUT", help="The result folder, new or to add to.")],
    inputs: Annotated[list[str] | None, Argument(metavar="INPUT...", help="Videos, or folders of them.")] = None,
    from_list: Annotated[Path | None, Option(metavar="FILE", help="Further inputs, one on each line.")] = None,
    root: Root = None,
    redo: Annotated[bool, Option("--redo", help="Track the inputs again, even those that are done.")] = False,
    refine: Refine = False,
    no_smooth: Annotated[bool, Option("--no-smooth", help="Write each frame's raw points.")] = False,
    min_face: MinFace = None,
    max_faces: Annotated[int | None, Option(metavar="N", help="Keep running tracks, then the largest faces.")] = None,
    model: ModelDir = None,
    detector: DetectorFile = None,
    segment_seconds: Annotated[
        float, Option(metavar="S", help="Track a long video in parts of about this length.")
    ] = Settings.segment_seconds,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Track the faces in videos, into Parquet tables.

    Run again, it does only what is missing, failed or changed.
    """
    settings = Settings(refine, not no_smooth, min_face, max_faces, model, detector, segment_seconds)
    with stoppable():
        from vidalign.engine.file_list import read_file_list

        paths = [*(inputs or []), *(read_file_list(from_list) if from_list else [])]
        summary = vidalign.track_videos(paths, output, settings, placed(workers, shard, ray), root=root, redo=redo)
    speed = f" ({summary.frames / summary.seconds:,.0f} a second)" if summary.frames else ""
    conclude(summary, "video", f"{counted(summary.tracks, 'track')} from {counted(summary.frames, 'frame')}{speed}")


def align(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Photos, or folders of them.")],
    output: Annotated[str, Option("-o", "--output", metavar="FILE.parquet", help="The table to write.")],
    refine: Refine = False,
    min_face: MinFace = None,
    model: ModelDir = None,
    detector: DetectorFile = None,
    workers: Workers = None,
) -> None:
    """Find the landmarks in photos, into one table."""
    settings = Settings(refine=refine, min_face=min_face, model=model, detector=detector)
    with stoppable("nothing was written"):
        summary = vidalign.align_photos(inputs, output, settings, placed(workers))
    conclude(summary, "photo", f"{counted(summary.tracks, 'face')} from {counted(summary.frames, 'photo')}")
