"""A model folder's manifest. Reading it loads no kernel, so a job can check it before it starts."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vidalign.errors import UsageError
from vidalign.markup import IBUG

DEFAULT_MODEL = Path(__file__).parent / "default"
MANIFEST = "model.json"
FORMAT = "vidalign-model"
VERSION = 1
ALIGNER, ENSEMBLE, FUSION = "aligner.npz", "ensemble.npz", "fusion.ubj"
DETECTOR, HEAD_POSE = "detector.onnx", "head_pose.npz"  # a folder without these uses the default model's


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    name: str
    markup: dict[str, Any]
    checksums: dict[str, str]

    @staticmethod
    def open(path: Path | None = None) -> "ModelFolder":
        path = (path or DEFAULT_MODEL).absolute()
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            if manifest["format"] != FORMAT:
                raise ValueError("it belongs to another program")
            if manifest["version"] > VERSION:
                raise UsageError(f"{path}: model format {manifest['version']} needs a newer vidalign")
            folder = ModelFolder(path, str(manifest["name"]), dict(manifest["markup"]), dict(manifest["files"]))
            if ALIGNER not in folder.checksums or not folder.points:
                raise ValueError(f"it lists no {ALIGNER}")
        except OSError as error:
            raise UsageError(f"{path}: not a vidalign model folder ({MANIFEST}: {error.strerror})") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{path / MANIFEST}: not a vidalign model's manifest ({error})") from error
        return folder

    @property
    def points(self) -> int:
        return len(self.markup["mirror"])

    @property
    def is_ibug(self) -> bool:
        return tuple(self.markup["mirror"]) == IBUG.mirror

    @property
    def identity(self) -> str:
        """The name, and a digest of every file that shapes a result."""
        borrowed = {name: self._holder(name).checksums.get(name) for name in (DETECTOR, HEAD_POSE)}
        parts = json.dumps([self.checksums | borrowed, self.markup], sort_keys=True)
        return f"{self.name}-{checksum(parts.encode())[:12]}"

    def require_ensemble(self) -> None:
        if ENSEMBLE not in self.checksums:
            raise UsageError(f"{self.path}: this model cannot refine; train it with --ensemble, or leave out --refine")

    def read(self, name: str) -> bytes:
        holder = self._holder(name)
        try:
            data = (holder.path / name).read_bytes()
        except OSError as error:
            raise UsageError(f"{holder.path / name}: {error.strerror}; the model folder is incomplete") from error
        if checksum(data) != holder.checksums.get(name):
            raise UsageError(f"{holder.path / name}: damaged or replaced (its checksum is wrong); copy the model again")
        return data

    def _holder(self, name: str) -> "ModelFolder":
        lent = name in (DETECTOR, HEAD_POSE) and name not in self.checksums and self.path != DEFAULT_MODEL.absolute()
        return ModelFolder.open() if lent else self
