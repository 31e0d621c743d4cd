"""Gathers the commands."""

from typing import Annotated

import typer

from vidalign import __version__
from vidalign.cli import correcting, datasets, exporting, people, results, reviewing, tracking, training
from vidalign.cli.help import Command

# Plain help and plain errors: the rich ones take longer to import than everything else that `--help` needs.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    tracking.track, tracking.align, people.people, reviewing.review, correcting.correct, results.info, results.compact,
    exporting.render, exporting.report, exporting.crop, datasets.dataset, exporting.export, training.train,
    training.evaluate,
):  # fmt: skip
    app.command(cls=Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"vidalign {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn video into facial landmark tracks.

    Begin with `vidalign track videos/ -o out`. The other commands work on that result, and `-h` explains each.

    Exit status: 0 every input is ok; 3 some input is damaged or failed; 1 the job could not finish; 2 wrong usage.
    """
