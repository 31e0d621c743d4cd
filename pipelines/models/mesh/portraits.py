"""The open portraits as faces to train on: with the teacher's points, with surroundings, and turned into profiles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelines.models.data.corpus import PosedFaces
from pipelines.models.data.surroundings import surrounded
from pipelines.models.head_pose import angles_of
from pipelines.models.mesh.labelling import MeshedPhoto
from pipelines.models.mesh.points import LOWER_LID, UPPER_LID, Definition
from pipelines.models.mesh.surface import flat
from pipelines.models.mesh.turning import depths_behind, turned, turned_mesh
from vidalign.align.cascade import Cascade
from vidalign.align.views import asymmetry_of
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.markup import IBUG
from vidalign.measures.openness import gaps_over_widths
from vidalign.training.data.faces import FaceSet, LabelledFace

# The teacher is trusted up to this disagreement with itself in a mirror, in percent of the face's size, and this yaw.
MAX_DISAGREEMENT, MAX_YAW = 2.6, 55
# Faces past each of these are rare in portraits and common in footage, so they are drawn more often.
RARE_YAW, RARE_PITCH, RARE_MOUTH_OPENNESS = 22, 18, 0.3
TURNED_YAWS, MAX_TURN = (42, 88), 48  # degrees; a longer turn smears the cheek
TURNED_WEIGHT = 0.6


class Portrait(NamedTuple):
    face: LabelledFace
    mesh: Array
    rotation: Array  # (3, 3) from head to picture axes


def is_trusted(photo: MeshedPhoto, definition: Definition) -> bool:
    if not photo.disagreement < MAX_DISAGREEMENT:
        return False
    return bool(abs(angles_of(definition.surface.pose_of(photo.mesh)[0][None])[0, 0]) < MAX_YAW)


def shows_the_chin(photo: MeshedPhoto) -> bool:
    return bool(photo.mesh[:, 1].max() < len(photo.image))


def with_surroundings(photo: MeshedPhoto, portraits: Sequence[LabelledFace], rng: np.random.Generator) -> MeshedPhoto:
    image, margin = surrounded(photo.image, flat(photo.mesh) if photo.has_mesh else None, portraits, rng)
    return photo._replace(image=image, mesh=photo.mesh + np.array([margin, margin, 0], np.float32))


def portrait_of(photo: MeshedPhoto, definition: Definition, weight: float) -> Portrait:
    portrait = _portrait(photo.image, photo.mesh, photo.name, definition, weight)
    yaw, pitch, _ = np.abs(angles_of(portrait.rotation[None])[0])
    mouth = gaps_over_widths(portrait.face.shape[None])[0, 2]
    rarity = sum(map(int, (yaw > RARE_YAW, pitch > RARE_PITCH, mouth > RARE_MOUTH_OPENNESS)))
    return portrait._replace(face=portrait.face._replace(weight=weight * (1 + 0.5 * rarity)))


def turned_portraits(
    portraits: Sequence[Portrait], definition: Definition, count: int, rng: np.random.Generator
) -> list[Portrait]:
    """Each is turned further the way that it faces. Those that face aside already show an ear, and are preferred."""
    yaws = np.degrees(np.arcsin([portrait.rotation[2, 0] for portrait in portraits]))
    chances = np.array([portrait.face.weight for portrait in portraits]) ** 2 * (10 + np.abs(yaws)) ** 1.5
    results = []
    for index in rng.choice(len(portraits), count, p=chances / chances.sum()):
        (face, mesh, _), yaw = portraits[index], yaws[index]
        turn = np.clip(rng.uniform(*TURNED_YAWS) - abs(yaw), 10, MAX_TURN)
        image, mesh = turned(face.image, mesh, definition.surface.triangles, np.radians(np.copysign(turn, yaw)))
        results.append(_portrait(image, mesh, face.photo, definition, TURNED_WEIGHT))
    return results


def far_eye_of(portraits: Sequence[Portrait], definition: Definition, cascade: Cascade) -> Array:
    """`Cascade.far_eye`, by geometry: each mesh is turned until its nose hides half of the far eye."""
    surface, asymmetries = definition.surface, []
    eye = surface.mirror[[*UPPER_LID, *LOWER_LID]].tolist()
    for portrait in portraits:
        centimetre = surface.pose_of(portrait.mesh)[1]
        for yaw in np.radians(np.arange(20, 90, 2)):
            mesh = turned_mesh(portrait.mesh, yaw - np.arcsin(portrait.rotation[2, 0]))
            if np.median(depths_behind(mesh, surface.triangles, eye)) > centimetre:
                break
        asymmetries.append(asymmetry_of(cascade.late.axis, cascade.mean, definition.shape_of(mesh)))
    # The scale of the logistic distribution that has their spread.
    return np.array([np.median(asymmetries), max(0.1, np.std(asymmetries) * np.sqrt(3) / np.pi)], np.float32)


def posed_faces(portraits: Sequence[Portrait]) -> PosedFaces:
    faces = FaceSet([portrait.face for portrait in portraits], IBUG)
    return PosedFaces(faces, np.array([portrait.rotation for portrait in portraits]))


def _portrait(image: Grey, mesh: Array, name: str, definition: Definition, weight: float) -> Portrait:
    face = LabelledFace(image, definition.shape_of(mesh), name, weight)
    return Portrait(face, mesh, definition.surface.pose_of(mesh)[0])
