"""Changes a finished model's folder, for the steps that come after its landmarks are trained."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pipelines.models.card import built_in_card
from vidalign.models import folder
from vidalign.models.thresholds import Thresholds
from vidalign.training.card import Credit
from vidalign.training.saving import write_model


def save_thresholds(model: Path, thresholds: Thresholds) -> None:
    """Replace the thresholds of a finished model. They are tuned on video after training, and change no other part."""
    save_entries(model, {"thresholds": asdict(thresholds)})


def save_entries(model: Path, entries: dict[str, Any]) -> None:
    """Replace these entries of a finished model's manifest. Its card follows."""
    manifest = json.loads((model / folder.MANIFEST).read_bytes()) | entries
    write_model(model, {}, built_in_card(manifest), manifest)


def add_part(model: Path, file: str, data: bytes, credits: list[Credit], settings: dict[str, Any]) -> None:
    """Add a file that was trained on a finished model's output, or replace it. The card then names its data too."""
    manifest = json.loads((model / folder.MANIFEST).read_bytes())
    manifest["files"] = dict(sorted((manifest["files"] | {file: folder.checksum(data)}).items()))
    training = manifest["training"]
    sets = {row["name"]: row for row in training["data"]} | {credit.name: credit._asdict() for credit in credits}
    training |= {"data": list(sets.values()), "settings": training["settings"] | settings}
    write_model(model, {file: data}, built_in_card(manifest), manifest)
