"""`track` and `align`."""

import shlex
from collections.abc import Iterator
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
from vidalign.errors import UsageError
from vidalign.settings import Settings
from vidalign.sources.source import local_path
from vidalign.times import parse_seconds


def track(
    output: Annotated[str, Option("-o", "--output", metavar="OUT", help="The result folder, new or to add to.")],
    inputs: Annotated[list[str] | None, Argument(metavar="INPUT...", help="Videos or folders, or s3://...")] = None,
    from_list: Annotated[Path | None, Option(metavar="FILE", help="Further inputs, one on each line.")] = None,
    root: Root = None,
    redo: Annotated[bool, Option("--redo", help="Track the inputs again, even those that are done.")] = False,
    start: Annotated[str, Option(metavar="T", help="Begin here: seconds, or [H:]M:S, from the first frame.")] = "0",
    end: Annotated[str | None, Option(metavar="T", help="Stop before this time.")] = None,
    fps: Annotated[float | None, Option(metavar="N", help="Track only the frame on screen N times a second.")] = None,
    keyframes: Annotated[bool, Option("--keyframes", help="Track only the keyframes.")] = False,
    sequences: Annotated[
        float | None, Option(metavar="FPS", help="Take each folder of numbered pictures as a video of this rate.")
    ] = None,
    refine: Refine = False,
    no_smooth: Annotated[bool, Option("--no-smooth", help="Write each frame's raw points.")] = False,
    min_face: MinFace = None,
    max_faces: Annotated[int | None, Option(metavar="N", help="Keep running tracks, then the largest faces.")] = None,
    model: ModelDir = None,
    detector: DetectorFile = None,
    segment_seconds: Annotated[
        float, Option(metavar="S", help="Track a long video in segments of about this length.")
    ] = Settings.segment_seconds,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Track the faces in videos, into Parquet tables.

    Run again, it does only what is missing, failed or changed.
    """
    settings = Settings(
        refine=refine,
        smooth=not no_smooth,
        min_face=min_face,
        max_faces=max_faces,
        model=model,
        detector=detector,
        segment_seconds=segment_seconds,
        start=_seconds("--start", start),
        end=None if end is None else _seconds("--end", end),
        fps=fps,
        keyframes=keyframes,
        sequences=sequences,
    )
    with stoppable():
        paths = [*(inputs or []), *(_listed_paths(from_list) if from_list else [])]
        summary = vidalign.track_videos(paths, output, settings, placed(workers, shard, ray), root=root, redo=redo)
    speed = f" ({summary.frames / summary.seconds:,.0f} a second)" if summary.frames else ""
    made = f"{counted(summary.tracks, 'track')} from {counted(summary.frames, 'frame')}{speed}"
    conclude(summary, "video", made, last_words=_next_steps(output, settings))


def _next_steps(out: str, settings: Settings) -> Iterator[str]:
    from vidalign.engine.progress import printable
    from vidalign.models.folder import ModelFolder
    from vidalign.models.terms import Terms

    name = printable(shlex.quote(out))
    yield f"Next: `vidalign report {name} -o report.html` to see it, or `vidalign review {name}` to correct it."
    if Terms.RESEARCH in ModelFolder.open(settings.model).terms:
        yield "This model is for non-commercial research only. For any other use, track with `--model open`."


def _seconds(option: str, text: str) -> float:
    seconds = parse_seconds(text)
    if seconds is None:
        raise UsageError(f"{option} takes seconds or [H:]M:S, such as 90.5 or 1:30.5, not {text!r}")
    return seconds


def _listed_paths(file: Path) -> list[str]:
    from vidalign.engine.progress import say
    from vidalign.sources.file_list import read_file_list

    local_path(file)  # Refuses an address.
    listed = read_file_list(file)
    for number, line in listed.headers.items():
        say(f"{file}, line {number}: taken for a header, not an input: {line}")
    return listed.paths


def align(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Photos or folders, or s3://...")],
    output: Annotated[str, Option("-o", "--output", metavar="FILE.parquet", help="The table to write.")],
    refine: Refine = False,
    min_face: MinFace = None,
    model: ModelDir = None,
    detector: DetectorFile = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Find the landmarks in photos, into one table."""
    settings = Settings(refine=refine, min_face=min_face, model=model, detector=detector)
    with stoppable():
        summary = vidalign.align_photos(inputs, output, settings, placed(workers, ray=ray))
    conclude(summary, "photo", f"{counted(summary.tracks, 'face')} from {counted(summary.frames, 'photo')}")
