"""A model folder's manifest. Reading it loads no kernel, so a job can check it before it starts."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vidalign.errors import UsageError
from vidalign.geometry.markup import IBUG
from vidalign.models.terms import Terms
from vidalign.models.thresholds import RETIRED, Thresholds
from vidalign.settings import BuiltIn, chosen_model

DEFAULT_MODEL = Path(__file__).parent / "default"
BUILT_IN_FOLDERS = {BuiltIn.RESEARCH: DEFAULT_MODEL, BuiltIn.OPEN: Path(__file__).parent / "open"}
MANIFEST = "model.json"
FORMAT = "vidalign-model"
VERSION = 3  # 2 added the detector and the thresholds, and 3 the scanner and the lips' networks
ALIGNER, ENSEMBLE, FUSION = "aligner.npz", "ensemble.npz", "fusion.ubj"
DETECTOR, SCANNER, HEAD_POSE = "detector.onnx", "scanner.onnx", "head_pose.npz"
CORRECTION, TRACKER = "correction.npz", "tracker.json"

# A format 1 folder may lack these files. Its entry map was fitted to this very detector, so they never change.
FORMAT1_FOLDER = Path(__file__).parent / "format1"
FORMAT1_CHECKSUMS = {
    DETECTOR: "77fdb2cfe47f5dd47af3edd4fbdf4e8888dc39a0331dbeb13820ddb7297c0951",
    HEAD_POSE: "496009796efb2c1360e54d62940b977cd10c0abac3e70b79fb1efb0eb3218674",
}


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    version: int
    name: str
    markup: dict[str, Any]
    checksums: dict[str, str]  # of the files in the folder
    stated_thresholds: dict[str, float]  # those that the manifest names
    terms: Terms

    @staticmethod
    def open(model: Path | str | None = None) -> "ModelFolder":
        """`model` is what `--model` takes."""
        chosen = chosen_model(model)
        path = BUILT_IN_FOLDERS[chosen] if isinstance(chosen, BuiltIn) else chosen
        try:
            return _from_manifest(path, json.loads((path / MANIFEST).read_bytes()))
        except OSError as error:
            raise UsageError(
                f"{path}: not a vidalign model folder ({MANIFEST}: {error.strerror}); "
                f"{' and '.join(BuiltIn)} name the built-in models, where no folder has that name"
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{path / MANIFEST}: not a vidalign model's manifest ({error})") from error

    @property
    def thresholds(self) -> Thresholds:
        """One that is not stated has its default."""
        return Thresholds(**{name: value for name, value in self.stated_thresholds.items() if name not in RETIRED})

    @property
    def points(self) -> int:
        return len(self.markup["mirror"])

    @property
    def is_ibug(self) -> bool:
        return tuple(self.markup["mirror"]) == IBUG.mirror

    @property
    def identity(self) -> str:
        """The name, and a digest of everything that shapes a result. Stored results name it, so it must not change."""
        if self.version == 1:
            parts = [FORMAT1_CHECKSUMS | self.checksums, self.markup]
        else:
            parts = [self.checksums, self.markup, self.stated_thresholds]
        return f"{self.name}-{checksum(json.dumps(parts, sort_keys=True).encode())[:12]}"

    def read(self, name: str) -> bytes:
        file, expected = self.path / name, self.checksums.get(name)
        if self.version == 1 and expected is None and name in FORMAT1_CHECKSUMS:
            file, expected = FORMAT1_FOLDER / name, FORMAT1_CHECKSUMS[name]
        try:
            data = file.read_bytes()
        except OSError as error:
            raise UsageError(f"{file}: {error.strerror}; the model folder is incomplete") from error
        if checksum(data) != expected:
            raise UsageError(f"{file}: damaged or replaced (its checksum is wrong); copy the model again")
        return data


def _from_manifest(path: Path, manifest: dict[str, Any]) -> ModelFolder:
    if manifest["format"] != FORMAT:
        raise ValueError("it belongs to another program")
    version = manifest["version"]
    if version > VERSION:
        raise UsageError(f"{path}: model format {version} needs a newer vidalign")
    thresholds = _thresholds(path / MANIFEST, dict(manifest.get("thresholds", {}))) if version > 1 else {}
    markup, checksums = dict(manifest["markup"]), dict(manifest["files"])
    name = str(manifest["name"])
    terms = Terms.of(manifest.get("terms", ()), name)
    folder = ModelFolder(path, version, name, markup, checksums, thresholds, terms)
    if not folder.points:
        raise ValueError("its markup has no points")
    required = [ALIGNER]
    if version > 1:
        required += [DETECTOR, HEAD_POSE] if folder.is_ibug else [DETECTOR]
    for file in required:
        if file not in checksums:
            raise ValueError(f"it lists no {file}")
    return folder


def _thresholds(file: Path, stored: dict[str, Any]) -> dict[str, float]:
    known = asdict(Thresholds())
    for name, value in stored.items():
        if name not in known and name not in RETIRED:
            raise UsageError(f"{file}: there is no threshold {name!r}; there are {', '.join(known)}")
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise UsageError(f"{file}: the threshold {name} must be a number, not {json.dumps(value)}")
    return {name: float(value) for name, value in stored.items()}
