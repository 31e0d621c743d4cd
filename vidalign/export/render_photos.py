"""`vidalign render`, for `align`'s table: each photo with its faces drawn on it."""

from dataclasses import dataclass
from pathlib import Path

from vidalign.arguments import checked
from vidalign.arrays import Array
from vidalign.engine.progress import Summary
from vidalign.engine.units import Placement
from vidalign.export.drawing import draw_faces
from vidalign.export.photo_job import jpeg, run_photo_export
from vidalign.export.photo_table import PhotoTable
from vidalign.sources.source import Location, local_path
from vidalign.store.arrays import Landmarks


@dataclass(frozen=True)
class RenderPhoto:
    ibug: bool
    kind: str = "render"

    def file(self, name: str) -> str:
        return f"{name}.jpg"

    def encode(self, image: Array, faces: Landmarks) -> bytes:
        draw_faces(image, faces, (1.0, 1.0), self.ibug)
        return jpeg(image)


@checked
def render_photos(
    table: Location, destination: Location, *, root: Location | None = None, placement: Placement | None = None
) -> Summary:
    photos = PhotoTable(table, root)
    render = RenderPhoto(photos.ibug)
    return run_photo_export(lambda photo: render, photos, Path(local_path(destination)), placement or Placement())
