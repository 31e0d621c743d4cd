"""`vidalign.json`: how a result was made, and where its videos are."""

import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from vidalign.arguments import check_fields
from vidalign.errors import UsageError
from vidalign.models.terms import Terms
from vidalign.settings import Settings
from vidalign.sources.names import possible_roots, root_from
from vidalign.sources.source import Source
from vidalign.store.earlier_formats import FORMAT1_COLUMNS, completed_format1
from vidalign.store.schema import METADATA_KEY, TABLES, column_types

NAME = "vidalign.json"
FORMAT_VERSION = 3
COLUMNS = {table: list(types) for table, types in column_types(points=1).items()}


@dataclass(frozen=True)
class Manifest:
    settings: dict[str, Any]  # everything that shapes the rows; `model` is the latest model to add any
    points: int
    ibug: bool  # whether the points are iBUG's 68
    root: str = ""
    root_from_result: str = ""
    format_version: int = FORMAT_VERSION
    result_id: str = field(default_factory=lambda: os.urandom(12).hex())  # by which exports know their result
    columns: dict[str, list[str]] = field(default_factory=lambda: COLUMNS)  # that its files hold
    terms: list[str] = field(default_factory=list)  # of the model; empty if the result is older than they
    model_folder: str = ""  # where the user's own model last was, for corrections to points

    @staticmethod
    def read(out: Source) -> "Manifest":
        try:
            text = (out / NAME).read_bytes()
        except (FileNotFoundError, NotADirectoryError) as error:
            raise UsageError(f"{out}: not a result of `vidalign track` (it has no {NAME})") from error
        try:
            stored = json.loads(text)
            if stored["format_version"] <= FORMAT_VERSION:
                manifest = _checked(completed_format1(stored) if stored["format_version"] == 1 else stored)
                if all(set(manifest.columns[table]) <= set(COLUMNS[table]) for table in TABLES):
                    return manifest
        except (ValueError, KeyError, TypeError, UsageError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise UsageError(f"{out / NAME}: damaged ({cause}); correct or restore it") from error
        raise UsageError(f"{out}: result format {stored['format_version']}, as stored there, needs a newer vidalign")

    def text(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    @property
    def is_current(self) -> bool:
        return self.format_version == FORMAT_VERSION and self.columns == COLUMNS

    def upgraded(self) -> "Manifest":
        return replace(self, format_version=FORMAT_VERSION, columns=COLUMNS)

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        """Of its files. Readers are given those of `upgraded()`."""
        types = column_types(self.points)
        made = json.dumps({"format_version": self.format_version, "points": self.points, "settings": self.settings})
        return {
            table: pa.schema({name: types[table][name] for name in self.columns[table]}, {METADATA_KEY: made})
            for table in TABLES
        }

    @property
    def tracked_with(self) -> Settings:
        """The settings, but for the model and the detector, whose files a result does not name."""
        return _settings_of(self.settings)

    def rooted(self, root: str, out: Source) -> "Manifest":
        return replace(self, root=root, root_from_result=root_from(out, root))

    def roots(self, out: Source) -> list[str]:
        return possible_roots(out, self.root, self.root_from_result)

    def require_same(self, wanted: "Manifest", out: Path, model_is_built_in: bool) -> None:
        """A built-in model may add to what an earlier release of itself made."""
        there, now = self.settings | {"points": self.points}, wanted.settings | {"points": wanted.points}
        if model_is_built_in and model_name(self.settings["model"]) == model_name(wanted.settings["model"]):
            del now["model"]
        differences = [
            f"{name} is {json.dumps(there[name])} there and {json.dumps(value)} now"
            for name, value in now.items()
            if there[name] != value
        ]
        if differences:
            raise UsageError(f"{out} was made differently: {'; '.join(differences)}. Use its settings, or another -o")


def model_name(identity: str) -> str:
    """A model's identity is its name, a dash and a digest of its files."""
    return identity.rpartition("-")[0]


def _settings_of(stored: dict[str, Any]) -> Settings:
    names = (field.name for field in fields(Settings))
    return Settings(**{name: stored[name] for name in names if name not in ("model", "detector")})


def _checked(stored: dict[str, Any]) -> Manifest:
    """A setting that is newer than the result had its default there."""
    defaults = {name: value for name, value in vars(Settings()).items() if name != "model"}
    missing = {name: value for name, value in defaults.items() if name not in stored["settings"]}
    stored = {"terms": [], "model_folder": ""} | stored | {"settings": stored["settings"] | missing}
    manifest = Manifest(**{field.name: stored[field.name] for field in fields(Manifest)})
    check_fields(manifest)
    Terms.of(manifest.terms, "")  # Raises if one is unknown.
    _settings_of(manifest.settings)  # Raises if one is of the wrong kind.
    if not isinstance(manifest.settings["model"], str) or not isinstance(manifest.settings["detector"], str | None):
        raise ValueError("model and detector must be names")
    if not 0 < manifest.points < 2**16 or manifest.format_version < 1:
        raise ValueError("points or format_version is out of range")
    if not manifest.root or "\0" in manifest.root + manifest.root_from_result + manifest.model_folder:
        raise ValueError("root must be a folder's path")
    if not all(set(FORMAT1_COLUMNS[table]) <= set(manifest.columns[table]) for table in TABLES):
        raise ValueError("it lacks a column")
    return manifest
