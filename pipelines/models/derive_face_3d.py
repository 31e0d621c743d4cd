"""Derive the 3D model of iBUG's points from ICT-FaceKit. It is the same for every landmark model.

python -m pipelines.models.derive_face_3d DATA
"""

import sys
from pathlib import Path

import numpy as np

from pipelines.models.data.face_kit import read_face_kit
from pipelines.models.data.open_corpus import ICT_FACEKIT
from vidalign.geometry.face_3d import MODEL_FILE, FaceModel
from vidalign.models.packing import pack

MODES = 24
EXPRESSION_SPREAD, JAW_SPREAD = 0.3, 0.5  # as shares of a full expression


def derive_face_3d(folder: Path) -> FaceModel:
    kit = read_face_kit(folder, only_landmarks=True)
    mean = kit.vertices - kit.vertices.mean(axis=0)
    # One picture cannot tell a large face from a near one, so people differ in their build but not in their size.
    size = mean / np.linalg.norm(mean)
    identities = kit.identities - kit.identities.mean(axis=1, keepdims=True)
    identities -= np.tensordot(identities, size, 2)[:, None, None] * size
    expressions = [
        (JAW_SPREAD if name == "jawOpen" else EXPRESSION_SPREAD) * moves for name, moves in kit.expressions.items()
    ]
    _, spreads, axes = np.linalg.svd(
        np.concatenate([identities, expressions]).reshape(-1, mean.size), full_matrices=False
    )
    modes = (spreads[:, None] * axes)[:MODES].reshape(MODES, *mean.shape)
    return FaceModel(mean.astype(np.float32), modes.astype(np.float32))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data]:
            MODEL_FILE.write_bytes(pack(derive_face_3d(Path(data) / ICT_FACEKIT.folder)._asdict()))
        case _:
            sys.exit(__doc__)
