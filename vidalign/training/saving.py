"""Writes a model folder: its files, its card, and last its manifest."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vidalign import __version__
from vidalign.files import replacing
from vidalign.markup import Markup
from vidalign.models import folder
from vidalign.models.model import Model
from vidalign.models.thresholds import Thresholds
from vidalign.training.card import model_card
from vidalign.training.checkpoints import digest
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.sets import Credit
from vidalign.training.evaluation import score_faces
from vidalign.training.recipes import Plan


def describe_training(plan: Plan, training: FaceSet, validation: FaceSet) -> dict[str, Any]:
    return {
        "vidalign_version": __version__,
        "data": [credit._asdict() for credit in plan.data],
        "borrowed_data": [credit._asdict() for credit in plan.borrowed_data],
        "terms": plan.terms_note,
        "faces": len(training),
        "validation_faces": len(validation),
        "data_digest": digest(training),
        "backgrounds": len(plan.backgrounds),
        "settings": {
            "seed": plan.seed,
            "recipe": asdict(plan.recipe),
            "ensemble": plan.ensemble and asdict(plan.ensemble),
        },
    }


def validation_scores(model: Model, validation: FaceSet) -> dict[str, Any]:
    variants = {"forests": replace(model, ensemble=None)}
    if model.ensemble is not None:
        variants["refined"] = model
    return {name: score_faces(variant, validation).summary() for name, variant in variants.items()}


def save_model(
    out: Path, plan: Plan, markup: Markup, files: dict[str, bytes], record: dict[str, Any]
) -> dict[str, Any]:
    """`record` says how the model was trained and how well it does. Gives the manifest."""
    manifest = {
        "format": folder.FORMAT,
        "version": folder.VERSION,
        "name": plan.name,
        "terms": plan.terms.names,
        "thresholds": asdict(plan.thresholds),
        "files": {file: folder.checksum(data) for file, data in sorted(files.items())},
        "markup": asdict(markup),
        **record,
    }
    for file, data in files.items():
        _write(out / file, data)
    _write_card_and_manifest(out, manifest)
    return manifest


def save_thresholds(model: Path, thresholds: Thresholds) -> None:
    """Replace the thresholds of a finished model. They are tuned on video after training, and change no other part."""
    _write_manifest(model, json.loads((model / folder.MANIFEST).read_bytes()) | {"thresholds": asdict(thresholds)})


def add_part(model: Path, file: str, data: bytes, credits: list[Credit], settings: dict[str, Any]) -> None:
    """Add a file that was trained on a finished model's output, or replace it. The card then names its data too."""
    manifest = json.loads((model / folder.MANIFEST).read_bytes())
    manifest["files"] = dict(sorted((manifest["files"] | {file: folder.checksum(data)}).items()))
    training = manifest["training"]
    sets = {row["name"]: row for row in training["data"]} | {credit.name: credit._asdict() for credit in credits}
    training |= {"data": list(sets.values()), "settings": training["settings"] | settings}
    _write(model / file, data)
    _write_card_and_manifest(model, manifest)


def _write_card_and_manifest(out: Path, manifest: dict[str, Any]) -> None:
    _write(out / "README.md", model_card(manifest).encode(errors="replace"))
    _write_manifest(out, manifest)


def _write_manifest(out: Path, manifest: dict[str, Any]) -> None:
    _write(out / folder.MANIFEST, (json.dumps(manifest, indent=1) + "\n").encode())


def _write(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
