"""Photos of one face each, with a model's own points and what the teacher sees in them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.behaviour.blend_shapes import blend_shapes
from pipelines.models.data.corpus import read_photo
from pipelines.models.mesh.labelling import PHOTOS_A_CHECKPOINT, in_pixels, main_meshes
from pipelines.models.mesh.portraits import MAX_DISAGREEMENT
from pipelines.models.mesh.surface import flat
from vidalign.geometry.arrays import Array, Grey, Shape, face_size, similarity
from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.models.photo import align_photo
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import LabelledFace

SAME_POINTS = {36: 33, 39: 133, 42: 362, 45: 263, 30: 4, 48: 61, 54: 291, 8: 152}  # iBUG's, and the mesh's vertices
MAX_DISTANCE = 0.045  # between those, in face sizes, past which the model or the teacher is wrong


class Portrait(NamedTuple):
    face: LabelledFace
    file: Path
    mesh: Array  # (478, 3) in the image's pixels; NaN where the teacher is not to be trusted
    blend_shapes: Array  # likewise

    @property
    def is_taught(self) -> bool:
        return bool(np.isfinite(self.blend_shapes[0]))


def portraits_of(
    model: Model, task: bytes, files: Sequence[Path], longest_side: int, weight: float, checkpoints: Checkpoints
) -> list[Portrait]:
    """Those in which the model finds the face. One that the teacher sees too is sought where the teacher sees it."""
    meshes, disagreements = map(np.array, zip(*main_meshes(task, files, checkpoints), strict=True))
    meshes[~(disagreements < MAX_DISAGREEMENT)] = np.nan
    batches = np.split(meshes, range(PHOTOS_A_CHECKPOINT, len(meshes), PHOTOS_A_CHECKPOINT))
    blends = np.concatenate([checkpoints.step("blend_shapes", blend_shapes, task, some)[0] for some in batches])
    aligner, points, portraits = model.aligner(), list(SAME_POINTS), []
    for file, unscaled, blend in zip(files, meshes, blends, strict=True):
        image = read_photo(file, longest_side)
        frame, mesh = Frame.of(image), in_pixels(unscaled, image)
        shape = None
        if np.isfinite(blend[0]):
            taught = flat(mesh)[list(SAME_POINTS.values())]
            scale_rotation, shift = similarity(model.cascade.mean[points], taught)
            shape = aligner.follow(
                frame, aligner.follow(frame, model.cascade.mean * scale_rotation + shift).shape
            ).shape
            if np.abs(shape[points] - taught).mean() > MAX_DISTANCE * face_size(shape):
                shape = None
        elif weight > 1:  # Only a small set's other labels are worth the search.
            shape = _largest_face(model, image)
        if shape is not None:
            portraits.append(Portrait(LabelledFace(image, shape, file.stem, weight), file, mesh, blend))
    return portraits


def _largest_face(model: Model, image: Grey) -> Shape | None:
    return next((fit.shape for fit in align_photo(model, Frame.of(image), min(image.shape) / 5)), None)
