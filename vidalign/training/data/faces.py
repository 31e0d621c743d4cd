"""Annotated faces in memory, each cut from its photo at the size that training needs."""

import hashlib
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidalign.align.tile import FACE
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Grey, Shape, Shapes, bounds, fitted, similarity
from vidalign.geometry.frame import shrink, stretched
from vidalign.geometry.markup import Markup
from vidalign.sources.finding import find_photos, named_paths
from vidalign.sources.source import local_path
from vidalign.store.export_records import without_exports
from vidalign.training.data.annotations import Annotation, refuse
from vidalign.training.data.occluders import Occluders
from vidalign.training.data.pictures import picture_and_shape, read_grey

EYE_DISTANCE = 52.0  # tile pixels between the outer eye corners, where the shape's own width does not set its size
MAX_FACE_SIZE = 132  # pixels across a face; more would alias in a tile
POOL_SIZE = 500
MARGIN = 0.9  # of the face's size, kept on each side


class LabelledFace(NamedTuple):
    image: Grey
    shape: Shape  # NaN where a point is not labelled, which only evaluation and fine-tuning can take
    photo: str  # or video; faces that share it stay on one side of any split
    weight: float = 1.0  # how often it is drawn, against the others
    often_covered: bool = False  # its set has many covers that are not marked, so it cannot teach what is in view

    def mirrored(self, markup: Markup) -> "LabelledFace":
        image = np.ascontiguousarray(self.image[:, ::-1])
        return self._replace(image=image, shape=markup.mirrored(self.shape) + (image.shape[1] - 1))


@dataclass(frozen=True)
class FaceSet:
    faces: list[LabelledFace]
    markup: Markup
    # What may be laid over the faces in training.
    occluders: Occluders = field(default_factory=Occluders, repr=False)
    backgrounds: Sequence[Grey] = field(default=(), repr=False)  # pictures without a face

    def __len__(self) -> int:
        return len(self.faces)

    @property
    def shapes(self) -> Shapes:
        return np.array([face.shape for face in self.faces])

    def split(self, parts: int, part: int = 0, salt: str = "") -> tuple["FaceSet", "FaceSet"]:
        """The rest, and one of `parts` parts, by photo."""
        chosen = self.in_part(parts, part, salt)
        return self.where(~chosen), self.where(chosen)

    def in_part(self, parts: int, part: int = 0, salt: str = "") -> Array:
        return np.array([_hash(face.photo, salt) % parts == part for face in self.faces], bool)

    def where(self, chosen: Array) -> "FaceSet":
        return replace(self, faces=[face for face, keep in zip(self.faces, chosen, strict=True) if keep])

    def weighted(self, factor: float) -> "FaceSet":
        return replace(self, faces=[face._replace(weight=face.weight * factor) for face in self.faces])

    def by_exactness(self) -> "FaceSet":
        """For steps that are about the last pixel: faces with less exact labels are drawn more rarely still."""
        return replace(self, faces=[face._replace(weight=face.weight**1.8) for face in self.faces])

    @staticmethod
    def joined(parts: "list[FaceSet]") -> "FaceSet":
        return replace(parts[0], faces=[face for part in parts for face in part.faces])

    def mean_shape(self) -> Shape:
        """The Procrustes mean in tile coordinates: centred, symmetric, and so upright."""
        shapes = self.shapes - self.shapes.mean(axis=1, keepdims=True)
        shapes /= np.abs(shapes).mean(axis=1, keepdims=True)
        shapes = np.concatenate([shapes, self.markup.mirrored(shapes)])
        weights = np.array([face.weight for face in self.faces] * 2)
        mean = weights @ shapes
        for _ in range(3):
            mean = weights @ fitted(shapes, mean / weights.sum())
        scale = min(FACE / bounds(mean)[2:].max(), 1.1 * EYE_DISTANCE / self.markup.eye_distance(mean))
        return (mean * scale).astype(np.complex64)

    def pool(self, mean: Shape, rng: np.random.Generator) -> Shapes:
        """Training shapes fitted to the mean, for alignment to start from."""
        weights = np.array([face.weight for face in self.faces])
        shapes = self.shapes[rng.choice(len(self), POOL_SIZE, replace=len(self) < POOL_SIZE, p=weights / weights.sum())]
        shapes[::2] = self.markup.mirrored(shapes[::2])
        scale_rotation, shift = similarity(mean, shapes)
        return ((shapes - shift) / scale_rotation).astype(np.complex64)


def _hash(photo: str, salt: str) -> int:
    """A checksum is linear, so a salt alone would not make two splits independent."""
    name = photo.encode(errors="replace")
    return zlib.crc32(hashlib.sha256(salt.encode() + name).digest() if salt else name)


def load_faces(annotations: list[Annotation], markup: Markup) -> FaceSet:
    if len(annotations[0].shape) != markup.points:
        raise UsageError(f"the data has {len(annotations[0].shape)} points a face, and the model {markup.points}")
    faces, problems = [], []
    for face in annotations:
        try:
            faces.append(_loaded(face, markup))
        except ValueError as error:
            problems.append(f"{face.origin}: {error}")
    refuse(problems)
    return FaceSet(faces, markup)


def _loaded(face: Annotation, markup: Markup) -> LabelledFace:
    image, shape = picture_and_shape(face)
    centre = np.delete(shape, face.unlabelled).mean()
    if not (0 <= centre.real < image.shape[1] and 0 <= centre.imag < image.shape[0]):
        width, height = face.size or image.shape[::-1]
        raise ValueError(f"the points lie outside the {width} x {height} photo")
    if bounds(shape)[2:].max() < 2:
        raise ValueError("the face is under two pixels across; points must be in pixels")
    image, shape = cut_out(image, shape, markup)
    shape[list(face.unlabelled)] = np.nan
    return LabelledFace(image, shape, face.video or photo_name(face.photo.stem))


def load_backgrounds(folder: Path) -> list[Grey]:
    files = sorted(map(str, find_photos(named_paths(local_path(folder)), without_exports)))
    images = {file: read_grey(Path(file)) for file in files}
    refuse(
        [f"{file}: not a readable picture" for file, image in images.items() if image is None or min(image.shape) < 2]
    )
    return [image for image in images.values() if image is not None]


def photo_name(stem: str) -> str:
    """Crops of one photo are commonly numbered `_1`, `_2`; a longer number counts photos."""
    return re.sub(r"_+[1-9]$", "", stem)


def cut_out(image: Grey, shape: Shape, markup: Markup) -> tuple[Grey, Shape]:
    size = max(bounds(shape)[2:].max(), markup.eye_distance(shape) * 1.3)
    centre, reach = shape.mean(), (0.5 + MARGIN) * size
    left, top = max(0, int(centre.real - reach)), max(0, int(centre.imag - reach))
    image = image[top : int(centre.imag + reach) + 1, left : int(centre.real + reach) + 1]
    height, width = image.shape
    scale = min(1.0, MAX_FACE_SIZE / size)
    small = shrink(image, (max(1, round(width * scale)), max(1, round(height * scale)))).copy()
    return small, stretched(shape - complex(left, top), small.shape[1] / width, small.shape[0] / height)
