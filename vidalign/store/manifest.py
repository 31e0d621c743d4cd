"""`vidalign.json`: how a result was made, and where its videos are."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from vidalign.errors import UsageError
from vidalign.store.schema import schemas

NAME = "vidalign.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Manifest:
    settings: dict[str, Any]  # everything that shapes the rows, the model included
    points: int
    ibug: bool  # whether the points are iBUG's 68
    root: str = ""
    root_from_result: str = ""
    format_version: int = FORMAT_VERSION

    @staticmethod
    def read(out: Path) -> "Manifest":
        try:
            fields = json.loads((out / NAME).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise UsageError(f"{out}: result format {fields['format_version']} needs a newer vidalign")
            return Manifest(**fields)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UsageError(f"{out}: not a result of `vidalign track` (it has no {NAME})") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{out / NAME}: damaged ({error})") from error

    def text(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    def schemas(self) -> dict[str, pa.Schema]:
        shared = {"format_version": self.format_version, "points": self.points, "settings": self.settings}
        return schemas(self.points, json.dumps(shared))

    def rooted(self, root: str, out: Path) -> "Manifest":
        try:
            relative = os.path.relpath(os.path.realpath(root), os.path.realpath(out))
        except ValueError:  # On another drive.
            relative = root
        return replace(self, root=root, root_from_result=relative)

    def roots(self, out: Path) -> list[str]:
        """Where the videos may be: moved with the result, or left where they were."""
        moved = os.path.normpath(os.path.join(os.path.realpath(out), self.root_from_result))
        return [self.root] if moved == os.path.realpath(self.root) else [moved, self.root]

    def require_same(self, wanted: "Manifest", out: Path) -> None:
        differences = [
            f"{name} is {json.dumps(self.settings.get(name))} there and {json.dumps(value)} now"
            for name, value in wanted.settings.items()
            if self.settings.get(name) != value
        ]
        if differences:
            raise UsageError(f"{out} was made differently: {'; '.join(differences)}. Use its settings, or another -o")
