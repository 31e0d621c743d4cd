"""A model's card: what it was trained on, how, and how well it does."""

import json
from typing import Any

OWN_TERMS = (
    "The landmark model carries the terms of the data above. The built-in detector and head pose map, which it uses "
    "unless `--detector` replaces the first, were trained on data that allows non-commercial research only."
)


def model_card(manifest: dict[str, Any]) -> str:
    training = manifest["training"]
    settings = {name: training[name] for name in ("vidalign_version", "seed", "recipe", "ensemble")}
    scores = [
        f"| {name} | {score['found']:.1%} | {_number(score['mean_error'])} | {score['failure_rate']:.1%} |"
        for name, score in manifest["validation"].items()
    ]
    lines = [
        f"# Model `{manifest['name']}`",
        "",
        f"A vidalign model of {len(manifest['markup']['mirror'])} points.",
        "",
        "## Data",
        "",
        *(f"    {' '.join(source.splitlines())}" for source in training["sources"]),
        "",
        f"{training['faces']:,} faces were trained on, and {training['validation_faces']:,} from other photos were "
        f"kept out for validation. {training['backgrounds']:,} pictures without a face helped to train the confidence.",
        "",
        "## Terms",
        "",
        training["terms"] or OWN_TERMS,
        "",
        "## Validation",
        "",
        "Error is the mean point distance in percent of the outer eye-corner distance, over the faces",
        "that the detector found. Validation faces come from all the data above, hard ones included.",
        "",
        "| | Found | Mean error | Missed, or over 10 % |",
        "|---|---|---|---|",
        *scores,
        "",
        "## Settings",
        "",
        *(f"- `{name}`: `{json.dumps(value)}`" for name, value in settings.items()),
    ]
    return "\n".join(lines) + "\n"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
