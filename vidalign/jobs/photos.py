"""`vidalign align`: the faces of photos, to one table."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.arguments import checked
from vidalign.arrays import Array
from vidalign.engine.progress import Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.units import Access, Context, Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.files import replacing
from vidalign.jobs.provenance import manifest_for, terms_of
from vidalign.jobs.task import model_files, with_files_here
from vidalign.measures import PHOTO_COLUMNS, measure_faces
from vidalign.settings import Settings
from vidalign.sources.finding import Paths, as_source, default_root, find_photos, name_files, named_paths
from vidalign.sources.kinds import VIDEO_ENDINGS, ending_of
from vidalign.sources.names import escape
from vidalign.sources.prefetch import with_contents
from vidalign.sources.source import Location, local_path
from vidalign.store.export_records import without_exports
from vidalign.store.manifest import Manifest
from vidalign.store.rows import face_columns
from vidalign.store.schema import BOX, METADATA_KEY, TableWriter, open_native

SETTINGS = ("model", "detector", "refine", "min_face")  # those that apply to photos


class PhotoFaces(NamedTuple):
    """A row for each face, the largest first."""

    points: Array  # (faces, points, 2)
    confidence: Array
    measures: dict[str, Array]


def faces_in(grey: Array, settings: Settings) -> PhotoFaces:
    # Imported here, since the parent process of a job needs no kernel.
    from vidalign.arrays import to_xy
    from vidalign.frame import Frame
    from vidalign.models.model import load_model
    from vidalign.models.photo import align_photo

    model = load_model(settings.model, settings.detector, settings.refine)
    fits = align_photo(model, Frame.of(grey), settings.min_face)[: settings.max_faces]
    shapes = np.array([fit.shape for fit in fits], np.complex64).reshape(-1, model.markup.points)
    confidence = np.array([fit.confidence for fit in fits], np.float32)
    measures = measure_faces(model, shapes, fits)
    return PhotoFaces(to_xy(shapes), confidence, {column.name: measures[column.name] for column in PHOTO_COLUMNS})


@dataclass(frozen=True)
class AlignTask:
    settings: Settings
    compiles: ClassVar = True

    @property
    def access(self) -> Access:
        return Access(model_files(self.settings).values())

    def __call__(self, unit: Unit[None], context: Context) -> PhotoFaces:
        from vidalign.media.photo import read_photo_in_worker

        try:
            grey = read_photo_in_worker(unit.path)
        except InputError as error:
            if error.code == "not_video" and ending_of(unit.path.name) in VIDEO_ENDINGS:
                raise InputError(error.code, "it is a video, not a photo; use `vidalign track`") from error
            raise
        return faces_in(grey, with_files_here(self.settings, context))


@checked
def align_photos(
    inputs: Paths, out: Location, settings: Settings | None = None, placement: Placement | None = None
) -> Summary:
    """Write a row for each face. `Summary.tracks` counts them."""
    settings, placement = settings or Settings(), placement or Placement()
    target, paths = Path(local_path(out)), named_paths(inputs)
    manifest, files = manifest_for(settings), find_photos(paths, without_exports)
    root = default_root(paths, files)
    photos, schema = name_files(files, root), _schema(manifest.rooted(root, target.parent))
    if target.exists() and not _is_ours(target):
        raise UsageError(f"{out}: exists, and `vidalign align` did not write it; choose another name")
    summary = Summary(inputs=len(photos))
    progress = Progress(summary, len(photos), placement.progress)
    names = iter(photos)
    due = next(names, None)
    waiting: dict[str, PhotoFaces | InputError] = {}

    def on_end(unit: Unit[None], outcome: PhotoFaces | InputError) -> None:
        """Write in the order of the names, whichever worker is first."""
        nonlocal due
        progress.finished(Problem(unit.name, "failed", str(outcome)) if isinstance(outcome, InputError) else None)
        waiting[unit.name] = outcome
        while due is not None and due in waiting:
            faces = waiting.pop(due)
            if isinstance(faces, PhotoFaces):
                writer.write(_rows(due, faces, schema))
                summary.frames += 1
                summary.tracks += len(faces.points)
            due = next(names, None)

    with writing_to(target), closing(progress):
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial, TableWriter(partial, schema) as writer:
            units = (Unit(name, as_source(path), 1, None) for name, path in photos.items())
            run_units(
                AlignTask(settings), units if placement.ray else with_contents(units), on_end, placement, progress
            )
    return summary


def _schema(manifest: Manifest) -> pa.Schema:
    landmarks = manifest.schemas["landmarks"]
    measures = [column.name for column in PHOTO_COLUMNS]
    shared = [landmarks.field(name) for name in ("x", "y", "confidence", *BOX, *measures)]
    made = {
        "format_version": manifest.format_version,
        "settings": {name: manifest.settings[name] for name in SETTINGS},
        "terms": terms_of(manifest).names,
        "root": escape(manifest.root),
        "root_from_table": escape(manifest.root_from_result),
    }
    return pa.schema([("image", pa.string()), ("face", pa.int32()), *shared], {METADATA_KEY: json.dumps(made)})


def _rows(image: str, faces: PhotoFaces, schema: pa.Schema) -> pa.Table:
    count = len(faces.points)
    columns = {"image": [image] * count, "face": range(count), "confidence": faces.confidence}
    return pa.table(columns | face_columns(faces.points, faces.measures), schema=schema)


def _is_ours(path: Path) -> bool:
    try:
        with open_native(path, "rb") as file:
            schema = pq.read_schema(file)
    except (OSError, pa.ArrowException):
        return False
    return METADATA_KEY in (schema.metadata or {}) and "image" in schema.names
