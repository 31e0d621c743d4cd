"""Options that several commands take, and the closing summary."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from vidalign.engine.units import Placement
from vidalign.errors import UsageError, VidalignError

if TYPE_CHECKING:
    from vidalign.jobs.summary import Summary

ResultFolder = Annotated[str, Argument(metavar="OUT", help="A result of `vidalign track`.")]
Folder = Annotated[str, Option("-o", "--output", metavar="DIR", help="The folder to write.")]
Workers = Annotated[int | None, Option(metavar="N", help="Worker processes. [default: one for each core]")]
Shard = Annotated[str | None, Option(metavar="I/N", help="Do only part I of N, counted from 0.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster; `local` starts one.")]
Root = Annotated[str | None, Option(metavar="DIR", help="The folder that videos are named from, or have moved to.")]
Refine = Annotated[bool, Option("--refine", help="Fit each face several times, then run any ensemble. It is slower.")]
ModelDir = Annotated[
    Path | None,
    Option(
        metavar="NAME|DIR",
        help="`research` (non-commercial only), `open` (any use), or a model's folder. [default: research]",
    ),
]
DetectorFile = Annotated[Path | None, Option(metavar="FILE.onnx", help="A YuNet file to detect faces with.")]
MinFace = Annotated[
    float | None, Option(metavar="PX", help="The smallest face to look for. [default: 32, or 1/30 of the shorter side]")
]


def placed(workers: int | None, shard: str | None = None, ray: str | None = None) -> Placement:
    parts = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", shard or "")
    if shard is not None and parts is None:
        raise UsageError(f"--shard takes I/N, such as 0/8, not {shard!r}")
    return Placement(workers, (int(parts[1]), int(parts[2])) if parts else None, ray, progress=True)


@contextmanager
def stoppable(advice: str = "run the same command to go on") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise VidalignError(f"stopped; {advice}") from None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def outdated(videos: int) -> str:
    return f"{counted(videos, 'video')} from an earlier release of the model; --redo would bring them up to date."


def conclude(
    summary: "Summary", noun: str, made: str, details: Iterable[str] = (), last_words: Iterable[str] = ()
) -> None:
    """Print the summary, and exit with 3 if any input had a problem."""
    problems = [f"{summary.count(status):,} {status}" for status in ("damaged", "failed") if summary.count(status)]
    tally = ", ".join([f"{summary.inputs - len({problem.video for problem in summary.problems}):,} ok", *problems])
    skipped = f" ({summary.skipped:,} already done)" if summary.skipped else ""
    print(f"{counted(summary.inputs, noun)}: {tally}{skipped}. {made} in {summary.seconds:.1f} s.", file=sys.stderr)
    for line in details:
        print(line, file=sys.stderr)
    if summary.deleted:
        print(
            f"Deleted {counted(summary.deleted, 'file')} that an earlier run made, and this one does not.",
            file=sys.stderr,
        )
    if summary.crowded:
        print(f"--max-faces dropped faces in {counted(len(summary.crowded), noun)}.", file=sys.stderr)
    if summary.outdated:
        print(outdated(summary.outdated), file=sys.stderr)
    for line in last_words:
        print(line, file=sys.stderr)
    if summary.problems:
        raise typer.Exit(3)
