"""Writes the photos of `align`'s table again, upright, on the engine. It skips those that are done."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2

from vidalign import __version__
from vidalign.arrays import Array
from vidalign.engine.progress import Problem, Progress, Summary
from vidalign.engine.run import run_units
from vidalign.engine.units import Context, Placement, Unit
from vidalign.errors import InputError, writing_to
from vidalign.export.outputs import OwnedOutputs, Provenance, is_done
from vidalign.export.photo_table import PhotoTable
from vidalign.sources.names import file_of
from vidalign.sources.source import Source
from vidalign.sources.state import size_and_time
from vidalign.store.arrays import Landmarks
from vidalign.store.keys import digest, in_shard

JPEG_QUALITY = 95


class PhotoExport(Protocol):
    """Picklable, and its `repr` holds every option: when that changes, photos are exported again."""

    @property
    def kind(self) -> str:
        """Exports of one kind replace each other's files."""

    def file(self, name: str) -> str | None:
        """The JPEG file that a photo of this name becomes, if any."""

    def encode(self, image: Array, faces: Landmarks) -> bytes: ...


class PhotoWork(NamedTuple):
    export: PhotoExport
    file: str | None
    faces: Landmarks
    provenance: Provenance


def _encode_photo(unit: Unit[PhotoWork], context: Context) -> bytes:
    """The parent writes it, so a worker needs no disk."""
    if unit.work.file is None:
        return b""
    return unit.work.export.encode(_read(unit.path), unit.work.faces)


def jpeg(image: Array) -> bytes:
    is_encoded, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    if not is_encoded:
        raise InputError("too_large", "it is too wide or too high for a JPEG file")
    return data.tobytes()


def run_photo_export(
    export_for: Callable[[str], PhotoExport], table: PhotoTable, folder: Path, placement: Placement
) -> Summary:
    """`Summary.tracks` counts the faces."""
    photos = {photo for photo in table.names if placement.shard is None or in_shard(photo, *placement.shard)}
    summary = Summary(inputs=len(photos))
    progress = Progress(summary, len(photos), placement.progress)

    def units() -> Iterator[Unit[PhotoWork]]:
        for photo, faces in table:
            if photo not in photos:
                continue
            export, path = export_for(photo), file_of(table.root, photo)
            file, rows = export.file(table.names[photo]), [column.tobytes() for column in vars(faces).values()]
            signature = digest(ascii([__version__, export, file, rows, _state(path)]))
            unit = Unit(photo, path, 1, PhotoWork(export, file, faces, Provenance(signature, table.owners)))
            if is_done(folder, export.kind, photo, signature):
                summary.skipped += 1
                progress.finished(None)
                progress.ended(unit, counts=True)
            else:
                yield unit

    def on_end(unit: Unit[PhotoWork], outcome: bytes | InputError) -> None:
        error = outcome if isinstance(outcome, InputError) else _put_in_place(folder, unit, outcome, summary)
        progress.finished(None if error is None else Problem(unit.name, "failed", str(error)))
        if error is None and unit.work.file is not None:
            summary.frames += 1
            summary.files += 1
            summary.tracks += len(unit.work.faces)

    with writing_to(folder), closing(progress):
        folder.mkdir(parents=True, exist_ok=True)
        run_units(_encode_photo, units(), on_end, placement, progress)
    return summary


def _put_in_place(folder: Path, unit: Unit[PhotoWork], data: bytes, summary: Summary) -> InputError | None:
    outputs = OwnedOutputs(folder, unit.work.export.kind, unit.name, lambda: None)
    try:
        with outputs.writing(unit.work.provenance):
            if unit.work.file is not None:
                outputs.file(unit.work.file).write_bytes(data)
    except InputError as error:
        return error
    summary.deleted += outputs.deleted
    return None


def _state(photo: Source) -> tuple[int, int] | None:
    with suppress(OSError, InputError):
        return size_and_time(photo)
    return None


def _read(photo: Source) -> Array:
    from vidalign.media.photo import read_photo_in_worker

    try:
        return read_photo_in_worker(photo, colour=True)
    except InputError as error:
        if error.code == "missing":
            raise InputError("missing", f"it is not at {photo}; say where the photos are with --root") from error
        raise
