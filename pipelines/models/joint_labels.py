"""The default model's labels for photos that have no points: a rough model's, blended with the teacher's mesh.

The two err in different ways, so their blend is nearer to human points than either. A model that labelled for itself
would learn nothing that it gets wrong. Profiles, on which the teacher fails, have the rough model's points alone.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.data.expressions import PersonFile
from pipelines.models.data.surroundings import surrounded
from pipelines.models.head_pose import angles_of
from pipelines.models.mesh.labelling import MeshedPhoto, meshed_photos
from pipelines.models.mesh.mapping import fit_mesh_map, mapped
from pipelines.models.mesh.portraits import MAX_DISAGREEMENT
from pipelines.models.mesh.surface import read_surface
from pipelines.models.teaching import Teacher, label_photos
from vidalign.align.aligner import Aligner
from vidalign.align.cascade import Cascade
from vidalign.geometry.arrays import Array, Grey, Shapes, face_size
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import FaceSet, LabelledFace, cut_out, photo_name
from vidalign.training.forests.views import asymmetries
from vidalign.training.train import VALIDATION_PARTS

MAX_YAW = 42  # degrees. The map has seen few faces that are turned further.
# The teacher's share in each part: the jaw, the brows, the nose, the eyes and the lips.
PARTS = (0, 17, 0.55), (17, 27, 0.45), (27, 36, 0.4), (36, 48, 0.6), (48, 68, 0.75)
# In percent of the face's size, how far apart the two are where that share starts to grow, and where it is all.
NEAR, FAR = 2.0, 6.0
MOST_DIFFICULTY = 1.8  # how much more often a face is drawn whose lips the rough model missed, as under a beard
MIN_TURNED_ASYMMETRY = 7.0  # about 30 degrees of yaw
MOST_CUT_OFF = 0.02  # of a crop's height. With its chin further below, it stays a face at the edge of a frame.
PHOTOS_A_CHECKPOINT = 5000


class Labeller(NamedTuple):
    rough: Teacher
    task: bytes  # the teacher's file
    blends: Array  # from its mesh to the points
    checkpoints: Checkpoints

    def faces(self, name: str, files: Sequence[PersonFile], side: int, donors: Sequence[LabelledFace] = ()) -> FaceSet:
        """Photos are kept at that longest side. Tight crops need `donors`, whose hair and shoulders they get."""
        checkpoints, faces = self.checkpoints.within(name), []
        names = [f"{name} {person}" for _, person in files]
        photos = meshed_photos(self.task, [file for file, _ in files], names, side, checkpoints)
        rng = checkpoints.rng("surroundings")
        for first in range(0, len(photos), PHOTOS_A_CHECKPOINT):
            for face in self._labelled(photos[first : first + PHOTOS_A_CHECKPOINT], checkpoints):
                image, shape = face[:2]
                if donors and shape.imag.max() < (1 + MOST_CUT_OFF) * len(image):
                    image, margin = surrounded(image, shape, donors, rng)
                    shape = shape + complex(margin, margin)
                image, shape = cut_out(image, shape, IBUG)
                faces.append(face._replace(image=image, shape=shape))
        return FaceSet(faces, IBUG)

    def _labelled(self, photos: list[MeshedPhoto], checkpoints: Checkpoints) -> list[LabelledFace]:
        surface, cascade = read_surface(self.task), self.rough.cascade

        def is_trusted(photo: MeshedPhoto) -> bool:
            if not photo.disagreement < MAX_DISAGREEMENT:
                return False
            return bool(abs(angles_of(surface.pose_of(photo.mesh)[0][None])[0, 0]) < MAX_YAW)

        meshed, others = list[MeshedPhoto](), list[MeshedPhoto]()
        for photo in photos:
            (meshed if is_trusted(photo) else others).append(photo)
        theirs = np.array([mapped(photo.mesh, self.blends) for photo in meshed], np.complex64).reshape(-1, IBUG.points)
        (ours,) = checkpoints.step("fits", _fits, cascade, [photo.image for photo in meshed], theirs)
        faces = [
            LabelledFace(photo.image, shape, photo.name, float(difficulty), often_covered=bool(difficulty > 1.2))
            for photo, shape, difficulty in zip(meshed, *blended(ours, theirs), strict=True)
        ]
        (shapes,) = checkpoints.step("profiles", label_photos, self.rough, [photo.image for photo in others])
        steady = [LabelledFace(photo.image, shape, photo.name) for photo, shape in zip(others, shapes, strict=True)]
        profiles = FaceSet(steady, IBUG).where(np.isfinite(shapes[:, 0]))
        is_turned = np.abs(asymmetries(profiles, cascade.late.axis, cascade.mean)) > MIN_TURNED_ASYMMETRY
        return faces + profiles.where(is_turned).faces


def blended(ours: Shapes, theirs: Shapes) -> tuple[Shapes, Array]:
    """The labels, and how difficult each face is. Where the two differ much, the teacher is usually right."""
    shapes, apart = ours.copy(), 100 * np.abs(ours - theirs) / face_size(theirs)[:, None]
    for first, stop, share in PARTS:
        doubt = ((apart[:, first:stop].mean(axis=1, keepdims=True) - NEAR) / (FAR - NEAR)).clip(0, 1)
        shapes[:, first:stop] += (share + (1 - share) * doubt) * (theirs - ours)[:, first:stop]
    return shapes, (apart[:, 48:].mean(axis=1) / NEAR).clip(1, MOST_DIFFICULTY)


def _fits(cascade: Cascade, photos: Sequence[Grey], seeds: Shapes, _: np.random.Generator) -> list[Array]:
    aligner, shapes = Aligner(cascade, IBUG), np.empty_like(seeds)
    for shape, photo, seed in zip(shapes, photos, seeds, strict=True):
        shape[:] = aligner.polish(Frame.of(photo), seed).shape
    return [shapes]


def mesh_blends(task: bytes, folders: list[Path], checkpoints: Checkpoints) -> Array:
    """The map from the teacher's mesh to the human points in these folders, without the validation faces."""
    annotations = read_annotations(folders)
    files, names = (
        [Path(str(face.photo)) for face in annotations],
        [photo_name(face.photo.stem) for face in annotations],
    )
    photos = meshed_photos(task, files, names, np.iinfo(np.int32).max, checkpoints)
    faces = FaceSet([LabelledFace(p.image, a.shape, p.name) for p, a in zip(photos, annotations, strict=True)], IBUG)
    chosen = ~faces.in_part(VALIDATION_PARTS) & np.array([photo.has_mesh for photo in photos])
    meshes = np.array([photo.mesh for photo in photos])
    return fit_mesh_map(meshes[chosen], faces.shapes[chosen], read_surface(task).mirror)
