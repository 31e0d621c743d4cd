"""Writes a model folder: its files, its card, and last its manifest."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vidalign import __version__
from vidalign.files import replacing
from vidalign.geometry.markup import Markup
from vidalign.models import folder
from vidalign.models.model import Model
from vidalign.training.card import model_card
from vidalign.training.checkpoints import digest
from vidalign.training.data.faces import FaceSet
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
    out: Path,
    plan: Plan,
    markup: Markup,
    files: dict[str, bytes],
    record: dict[str, Any],
    card: Callable[[dict[str, Any]], str] = model_card,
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
    write_model(out, files, card(manifest), manifest)
    return manifest


def write_model(out: Path, files: dict[str, bytes], card: str, manifest: dict[str, Any]) -> None:
    texts = {"README.md": card, folder.MANIFEST: json.dumps(manifest, indent=1) + "\n"}
    for name, data in (files | {name: text.encode(errors="replace") for name, text in texts.items()}).items():
        with replacing(out / name) as partial:
            partial.write_bytes(data)
