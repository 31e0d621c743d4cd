"""`vidalign align`: the faces of photos, to one table."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vidalign.arguments import checked
from vidalign.engine.driver import Job, drive
from vidalign.engine.progress import Tally
from vidalign.engine.units import Access, Context, Placement, Unit
from vidalign.errors import InputError, UsageError, writing_to
from vidalign.geometry.arrays import Array
from vidalign.jobs.summary import Summary
from vidalign.jobs.track.provenance import manifest_for, terms_of
from vidalign.jobs.track.task import model_files, with_files_here
from vidalign.measures import PHOTO_MEASURES, measure_faces
from vidalign.settings import Settings
from vidalign.sources.finding import Input, Paths, as_source, default_root, find_photos, name_files, named_paths
from vidalign.sources.kinds import VIDEO_ENDINGS, ending_of
from vidalign.sources.source import Location, Source, local_path
from vidalign.sources.state import FileState
from vidalign.store.export_records import without_exports
from vidalign.store.photo_parts import AlignedPhoto, PhotoFaces, PhotoParts
from vidalign.store.photo_table import photo_schema
from vidalign.store.schema import METADATA_KEY, open_native

if TYPE_CHECKING:
    from vidalign.models.model import Model


def _model_of(settings: Settings) -> "Model":
    # Imported here, since the parent process of a job needs no kernel.
    from vidalign.models.model import load_model

    return load_model(settings.model, settings.detector, settings.refine)


def faces_in(grey: Array, settings: Settings, model: "Model | None" = None) -> PhotoFaces:
    """`model` is that of the settings, if the caller has it."""
    from vidalign.geometry.arrays import to_xy
    from vidalign.geometry.frame import Frame
    from vidalign.measures.reading import PictureReader
    from vidalign.models.photo import align_photo

    model, frame = model or _model_of(settings), Frame.of(grey)
    fits = align_photo(model, frame, settings.min_face)[: settings.max_faces]
    shapes = np.array([fit.shape for fit in fits], np.complex64).reshape(-1, model.markup.points)
    confidence = np.array([fit.confidence for fit in fits], np.float32)
    # The networks know only the points that they were trained on.
    fits = [fit._replace(shape=shape) for fit, shape in zip(fits, model.uncorrected(shapes), strict=True)]
    reader = PictureReader(model)
    for fit in fits:
        reader.add(frame, fit.shape)
    measures = measure_faces(model, shapes, fits, reader.take(), measures=PHOTO_MEASURES)
    return PhotoFaces(to_xy(shapes), confidence, measures)


@dataclass
class AlignTask:
    settings: Settings
    compiles: ClassVar = True
    _model: "Model | None" = field(default=None, init=False)  # a worker's own, from its first photo on

    @property
    def access(self) -> Access:
        return Access(model_files(self.settings).values())

    def __call__(self, unit: Unit[None], context: Context) -> AlignedPhoto:
        from vidalign.media.photo import read_photo_in_worker

        state = FileState.of(unit.path)
        try:
            grey = read_photo_in_worker(unit.path)
        except InputError as error:
            if error.code == "not_video" and ending_of(unit.path.name) in VIDEO_ENDINGS:
                raise InputError(error.code, "it is a video, not a photo; use `vidalign track`") from error
            raise
        self._model = self._model or _model_of(with_files_here(self.settings, context))
        return AlignedPhoto(unit.name, state, faces_in(grey, self.settings, self._model))


@checked
def align_photos(
    inputs: Paths, out: Location, settings: Settings | None = None, placement: Placement | None = None
) -> Summary:
    """Write a row for each face, aligning only the photos that are new or changed. `Summary.tracks` counts faces."""
    settings, placement = settings or Settings(), placement or Placement()
    target, paths = Path(local_path(out)), named_paths(inputs)
    manifest, files = manifest_for(settings), find_photos(paths, without_exports)
    root = default_root(paths, files)
    photos, schema = name_files(files, root), photo_schema(manifest.rooted(root, target.parent), terms_of(manifest))
    if target.exists() and not _is_ours(target):
        raise UsageError(f"{out}: exists, and `vidalign align` did not write it; choose another name")
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        job = AlignJob(photos, settings, PhotoParts(target, schema))
        return drive(job, replace(placement, shard=None), Summary())  # There is one table for all the photos.


class AlignJob(Job[None, AlignedPhoto]):
    reads_whole_inputs = True

    def __init__(self, photos: dict[str, Input | Source], settings: Settings, parts: PhotoParts) -> None:
        self.task = AlignTask(settings)
        self.names = self._photos = photos
        self._parts = parts

    def plan(self, photo: str) -> Unit[None] | Tally:
        path = as_source(self._photos[photo])
        return Tally(skipped=1) if self._parts.keep(photo, path) else Unit(photo, path, None)

    def finish(self, unit: Unit[None], photo: AlignedPhoto) -> Tally:
        self._parts.add(photo)
        return Summary(frames=1, tracks=len(photo.faces.points))

    def save_if_due(self) -> None:
        self._parts.save_if_due()

    def save(self) -> None:
        with suppress(OSError):
            self._parts.save()

    def conclude(self) -> Tally:
        self._parts.publish()
        return Tally()


def _is_ours(path: Path) -> bool:
    try:
        with open_native(path, "rb") as file:
            schema = pq.read_schema(file)
    except (OSError, pa.ArrowException):
        return False
    return METADATA_KEY in (schema.metadata or {}) and "image" in schema.names
