"""What every command's help has: an example, and its rarer options under headings of their own."""

from typing import Any

import typer
from typer.core import TyperCommand

EXAMPLES = {
    "track": "videos/ -o out",
    "align": "photos/ -o faces.parquet",
    "people": "out --known cast/",
    "review": "out",
    "correct": "out corrections.csv",
    "info": "out --verify",
    "compact": "out -o compacted",
    "render": "out -o overlays",
    "report": "out -o report.html",
    "crop": "out --preset auto-avsr --speaking -o mouths",
    "dataset": "out --preset auto-avsr --subtitles -o set",
    "export": "out --format events -o events",
    "train": "out --from open -o tuned",
    "evaluate": "labelled/ --model tuned",
}
HEADINGS = {
    "Where it runs": ("workers", "shard", "ray"),
    "To repeat the papers (with --recipe paper, or --ensemble)": ("gabor", "pool"),
}
WITH_CHOICES = "preset", "format"  # Their help lists them.


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        heading_of = {name: heading for heading, names in HEADINGS.items() for name in names}
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in ("Arguments", "Options", *HEADINGS)}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                sections[heading_of.get(str(parameter.name), usual)].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            formatter.write_text(f"vidalign {self.name} {EXAMPLES[str(self.name)]}")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.BadParameter as error:
            option: Any = error.param
            if not error.message and option is not None and option.name in WITH_CHOICES:
                error.message = f"Choose {option.help}"
            raise
