"""`correct`."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

import vidalign
from vidalign.cli.shared import ResultFolder, Root, counted, stoppable

if TYPE_CHECKING:
    from vidalign.store.corrections import Correction


def correct(
    out: ResultFolder,
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="Lists in CSV or Parquet; corrected COCO exports, as folders or zips."),
    ] = None,
    undo: Annotated[list[int] | None, Option(metavar="ID", help="Take this correction back. May be repeated.")] = None,
    root: Root = None,
    model: Annotated[str | None, Option(metavar="DIR", help="Where the result's own model has moved to.")] = None,
) -> None:
    """Correct a result's tracks, people and points. With no file, print its corrections.

    A list has a column `action`: drop, split, join, name, merge or move. If any row is wrong, nothing is changed.
    """
    from vidalign.jobs.correct.corrector import Corrector

    with stoppable("the corrections were applied whole, or not at all"):
        if not files and not undo:
            shown = Corrector(out).in_force()
            lost = sum(not correction.found for correction in shown)
            outcome = f"{counted(len(shown), 'correction')}{f', {lost:,} no longer found' if lost else ''}."
        else:
            summary = vidalign.correct_result(out, files or (), undo=undo or (), root=root, model=model)
            shown = summary.added + summary.undone
            skipped = f"; {summary.skipped:,} already in force" if summary.skipped else ""
            outcome = f"{'Took back' if undo else 'Applied'} {counted(len(shown), 'correction')}{skipped}."
    for correction in shown:
        echo(_line(correction))
    print(outcome, file=sys.stderr)


def _line(correction: "Correction") -> str:
    from vidalign.engine.progress import printable

    new = (("track", correction.new_track), ("person", correction.new_person))
    made = "".join(f" -> {kind} {number}" for kind, number in new if number is not None)
    return printable(f"{correction.id:>4}  {correction.described}{made}{'' if correction.found else '  (not found)'}")
