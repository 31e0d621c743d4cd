"""`vidalign align`: the faces of photos, to one table."""

import json
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.engine.inputs import PHOTO_ENDINGS, Paths, default_root, find_files, local_path, name_files, named_paths
from vidalign.engine.progress import Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.track_job import manifest_for
from vidalign.engine.units import Context, Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.files import replacing
from vidalign.settings import Settings
from vidalign.store.rows import coordinates
from vidalign.store.schema import METADATA_KEY, TableWriter

SETTINGS = ("model", "detector", "refine", "min_face")  # those that apply to photos


@dataclass(frozen=True)
class _AlignTask:
    settings: Settings

    def __call__(self, unit: Unit, context: Context) -> tuple[Any, list[float]]:
        from vidalign.media.reader import read_photo
        from vidalign.models.model import load_model
        from vidalign.models.photo import align_photo

        model = load_model(self.settings.model, self.settings.detector, self.settings.refine)
        frame = read_photo(unit.path)
        fits = align_photo(model, frame, self.settings.min_face)
        shapes = np.array([fit.shape for fit in fits], np.complex64).reshape(-1, model.markup.points)
        return frame.geometry.to_output(shapes), [fit.confidence for fit in fits]


def align_photos(
    inputs: Paths, out: str | PathLike[str], settings: Settings | None = None, placement: Placement | None = None
) -> Summary:
    """Write a row for each face. `Summary.tracks` counts them."""
    settings, placement, target = settings or Settings(), placement or Placement(), Path(local_path(out))
    paths, manifest = named_paths(inputs), manifest_for(settings)
    photos = name_files(find_files(paths, PHOTO_ENDINGS), default_root(paths))
    if target.exists() and not _is_ours(target):
        raise UsageError(f"{out}: exists, and `vidalign align` did not write it; choose another name")
    points = manifest.schemas()["landmarks"].field("x").type
    made = {"format_version": manifest.format_version, "settings": {k: manifest.settings[k] for k in SETTINGS}}
    columns = {"image": pa.string(), "face": pa.int32(), "x": points, "y": points, "confidence": pa.float32()}
    schema = pa.schema(columns, {METADATA_KEY: json.dumps(made)})
    progress = Progress(Summary(inputs=len(photos)), len(photos), placement.progress)
    order, ended = iter(photos), dict[str, Any]()
    due = next(order, None)

    def on_end(unit: Unit, outcome: Any) -> None:
        """Write in the order of the names, whichever worker is first."""
        nonlocal due
        failed = isinstance(outcome, InputError)
        progress.finished(Problem(unit.video, "failed", str(outcome)) if failed else None)
        ended[unit.video] = None if failed else outcome
        while due is not None and due in ended:
            if found := ended.pop(due):
                shapes, confidence = found
                faces = [[due] * len(shapes), range(len(shapes)), coordinates(shapes.real), coordinates(shapes.imag)]
                writer.write(pa.table([*faces, confidence], schema=schema))
                progress.summary.frames += 1
                progress.summary.tracks += len(shapes)
            due = next(order, None)

    with writing_to(target), closing(progress):
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial, TableWriter(partial, schema) as writer:
            units = (Unit(name, Path(path), 1) for name, path in photos.items())
            run_units(_AlignTask(settings), units, on_end, placement, progress, target.parent)
    return progress.summary


def _is_ours(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            schema = pq.read_schema(file)
    except (OSError, pa.ArrowException):
        return False
    return METADATA_KEY in (schema.metadata or {}) and "image" in schema.names
