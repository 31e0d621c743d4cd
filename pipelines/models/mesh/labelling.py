"""The teacher's meshes of portraits, and the faces that it sees in other photos."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from pipelines.models.data.corpus import read_photo
from pipelines.models.mesh.landmarker import MESH_POINTS, Landmarker, Region, region_around
from pipelines.models.mesh.surface import VERTICES, flat
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Grey, bounds, error_by_size
from vidalign.training.checkpoints import Checkpoints

PHOTOS_A_CHECKPOINT = 1000
LONGEST_SIDE = 540  # pixels of a photo that the teacher is shown
BORDER = 1.4  # its detector misses a face that fills the picture, so it looks at this much more
QUARTERS = 0.6  # the side of four overlapping parts of a photo, in which smaller faces are sought


class MeshedPhoto(NamedTuple):
    image: Grey
    mesh: Array  # (468, 3) in the image's pixels; NaN if the teacher finds no face
    disagreement: float  # between that mesh and the one seen in a mirror, in percent of the face's size
    name: str

    @property
    def has_mesh(self) -> bool:
        return bool(np.isfinite(self.disagreement))


def meshed_photos(
    task: bytes, files: Sequence[Path], names: Sequence[str], longest_side: int, checkpoints: Checkpoints
) -> list[MeshedPhoto]:
    """Each photo with the mesh of its main face."""
    photos = []
    for file, name, (mesh, disagreement) in zip(files, names, main_meshes(task, files, checkpoints), strict=True):
        image = read_photo(file, longest_side)
        photos.append(MeshedPhoto(image, in_pixels(mesh[:VERTICES], image), float(disagreement), name))
    return photos


def main_meshes(task: bytes, files: Sequence[Path], checkpoints: Checkpoints) -> list[tuple[Array, ...]]:
    """For each photo, its main face's mesh and irises in units of its longer side, and the mesh's disagreement."""
    return _in_batches(_main_meshes, task, files, checkpoints.within("meshes"))


def in_pixels(mesh: Array, image: Grey) -> Array:
    return mesh * max(image.shape) - np.array([0.5, 0.5, 0], np.float32)


def face_boxes(task: bytes, files: Sequence[Path], checkpoints: Checkpoints) -> list[Array]:
    """For each photo, the (faces, 4) boxes of the faces that the teacher sees, in units of its longer side."""
    return [boxes[np.isfinite(boxes[:, 0])] for (boxes,) in _in_batches(_boxes, task, files, checkpoints)]


def _in_batches(
    label: Callable[..., list[Array]], task: bytes, files: Sequence[Path], checkpoints: Checkpoints
) -> list[tuple[Array, ...]]:
    results: list[tuple[Array, ...]] = []
    for first in tqdm(range(0, len(files), PHOTOS_A_CHECKPOINT), f"{checkpoints.prefix}teacher", unit="batch"):
        batch = [np.fromfile(file, np.uint8) for file in files[first : first + PHOTOS_A_CHECKPOINT]]
        try:
            results += zip(*checkpoints.step("teacher", label, task, batch), strict=True)
        except _Unreadable as error:
            raise UsageError(f"{files[first + error.args[0]]}: not a readable picture") from None
    return results


class _Unreadable(Exception):
    """Holds the photo's number in its batch."""


def _decoded(encoded: Sequence[Array], number: int) -> Array:
    photo = cv2.imdecode(encoded[number], cv2.IMREAD_COLOR) if len(encoded[number]) else None
    if photo is None:
        raise _Unreadable(number)
    scale = min(1.0, LONGEST_SIDE / max(photo.shape))
    return cv2.cvtColor(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)


def _main_meshes(task: bytes, encoded: Sequence[Array], _: np.random.Generator) -> list[Array]:
    """In units of each photo's longer side: the mean of two meshes, one seen in a mirror. And how they disagree."""
    landmarker = Landmarker(task)
    meshes, disagreements = np.full((len(encoded), MESH_POINTS, 3), np.nan, np.float32), np.full(len(encoded), np.nan)
    for number in range(len(encoded)):
        photo = _decoded(encoded, number)
        side, middle = max(photo.shape), complex(photo.shape[1], photo.shape[0]) / 2
        regions = landmarker.detect(photo, Region(middle, BORDER * side))
        main = max(regions, key=lambda region: abs(region.across) - abs(region.centre - middle), default=None)
        first = None if main is None else landmarker.mesh(photo, main)
        second = None if first is None else landmarker.mesh(photo, region_around(first), mirrored=True)
        if first is not None and second is not None:
            meshes[number] = (first + second) / (2 * side)
            disagreements[number] = error_by_size(flat(first[:VERTICES]), flat(second[:VERTICES]))
    return [meshes, disagreements]


def _boxes(task: bytes, encoded: Sequence[Array], _: np.random.Generator) -> list[Array]:
    """(photos, most faces, 4), filled up with NaN."""
    landmarker, found = Landmarker(task), []
    for number in range(len(encoded)):
        photo = _decoded(encoded, number)
        height, width, side = *photo.shape[:2], max(photo.shape)
        views = [Region(complex(x * width, y * height), QUARTERS * side) for x in (0.3, 0.7) for y in (0.3, 0.7)]
        views.append(Region(complex(width, height) / 2, side))
        meshes = [landmarker.mesh(photo, region) for view in views for region in landmarker.detect(photo, view)]
        found.append([bounds(flat(mesh)) / side for mesh in meshes if mesh is not None])
    boxes = np.full((len(found), max(map(len, found)), 4), np.nan, np.float32)
    for row, faces in zip(boxes, found, strict=True):
        row[: len(faces)] = np.reshape(faces, (-1, 4))
    return [boxes]
