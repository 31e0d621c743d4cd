"""What a built-in model keeps when its landmarks are trained anew: the parts that steps of their own have made."""

import json
from typing import Any

from vidalign.measures import MODEL_PARTS
from vidalign.models.folder import MANIFEST, SCANNER, TRACKER, ModelFolder


def kept_files(base: ModelFolder) -> dict[str, bytes]:
    return {file: base.read(file) for file in (SCANNER, TRACKER, *MODEL_PARTS)}


def with_kept_record(training: dict[str, Any], base: ModelFolder) -> dict[str, Any]:
    """A manifest's `training` entry, with the credits and settings of those parts and of the detector."""
    before = json.loads((base.path / MANIFEST).read_bytes())["training"]
    names = {row["name"] for row in training["data"]}
    data = training["data"] + [row for row in before["data"] if row["name"] not in names]
    return training | {"data": data, "settings": before["settings"] | training["settings"]}
