"""A model's card: what it was trained on, how, and how well it does. All of it follows from the manifest."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from vidalign.models.terms import Terms


class Credit(NamedTuple):
    """What a card says of one set."""

    name: str
    credit: str = ""
    licence: str = ""
    use: str = ""
    weight: float | None = None
    checksum: str = ""  # of the files that were read
    evidence: str = ""  # what is known of its terms, and what could not be confirmed


def model_card(manifest: dict[str, Any], more_scores: Iterable[str] = ()) -> str:
    training = manifest["training"]
    settings = {"vidalign_version": training["vidalign_version"]} | training["settings"]
    paragraphs = [
        f"# Model `{manifest['name']}`",
        f"A vidalign model of {len(manifest['markup']['mirror'])} points.",
        "## Data",
        _data_table(training["data"]),
        _faces(training),
        "## Terms",
        f"**{Terms.of(manifest['terms'], manifest['name']).sentence}** {training['terms']}",
        *_evidence(training["data"]),
        *_borrowed(training.get("borrowed_data")),
        "## Validation",
        "Error is the mean point distance, over the faces that were found, in percent of the face's size: the "
        "geometric mean of the sides of the box around its points. Hard faces are among them.",
        _validation_table(manifest["validation"]),
        *more_scores,
        "## Settings",
        "\n".join(f"- `{name}`: `{json.dumps(value)}`" for name, value in settings.items()),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _faces(training: dict[str, Any]) -> str:
    if "fine_tuned_from" in training["settings"]:
        return (
            f"`{training['settings']['fine_tuned_from']}` was fine-tuned on {training['faces']:,} faces. The errors "
            "below are cross-validated on them: each face was kept out once, with the others of its video or photo."
        )
    return (
        f"{training['faces']:,} faces were trained on, and {training['validation_faces']:,} from other photos were "
        f"kept out for validation. {training['backgrounds']:,} pictures without a face helped to train the confidence."
    )


def _data_table(data: list[dict[str, Any]]) -> str:
    """With the columns that some set fills."""
    columns = [name for name in ("credit", "licence", "use", "weight", "checksum") if any(row[name] for row in data)]
    rows = [[f"`{row['name']}`", *(row[name] or "" for name in columns)] for row in data]
    return table_text(["Set", *(name.capitalize() for name in columns)], rows)


def _evidence(data: list[dict[str, Any]]) -> list[str]:
    lines = [f"- `{row['name']}`: {row['evidence']}" for row in data if row.get("evidence")]
    return ["### What we know of each set's terms", "\n".join(lines)] if lines else []


def _borrowed(data: list[dict[str, Any]] | None) -> list[str]:
    return ["### Data of the borrowed parts", _data_table(data)] if data else []


def _validation_table(scores: dict[str, dict[str, Any]]) -> str:
    rows = [
        [name, percent_text(score["found"]), number_text(score["mean_error_by_size"])] for name, score in scores.items()
    ]
    return table_text(["", "Found", "Mean error"], rows)


def table_text(header: list[str], rows: Iterable[list[Any]]) -> str:
    def line(cells: list[Any]) -> str:
        return "| " + " | ".join(" ".join(str(cell).replace("|", "\\|").splitlines()) for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def percent_text(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f} %"


def number_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
