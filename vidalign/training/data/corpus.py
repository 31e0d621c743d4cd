"""The public data that the default model is trained on, in the layout that docs/training.md describes."""

from pathlib import Path

from vidalign.markup import IBUG
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import FaceSet, load_faces

WFLW_TO_IBUG = [
    *range(0, 33, 2), *range(33, 38), *range(42, 47), *range(51, 60), 60, 61, 63, 64, 65, 67, 68, 69, 71, 72, 73, 75,
    *range(76, 96),
]  # fmt: skip
# WFLW's lids and 300W-LP's fitted points sit a little off iBUG's, so they are drawn less often.
WFLW_WEIGHT = 0.8
TURNED_WEIGHT = 0.16


def turned_faces(data: Path) -> FaceSet:
    """300W-LP, in file-name order. Each face is named for the AFW photo that it was made from."""
    annotations = read_annotations([data / "faces/300w_lp"])
    faces = load_faces(annotations, IBUG, TURNED_WEIGHT).faces
    return FaceSet([face._replace(photo=face.photo.split("_")[1]) for face in faces], IBUG)


def training_faces(data: Path) -> FaceSet:
    wflw = [face._replace(shape=face.shape[WFLW_TO_IBUG]) for face in read_annotations([data / "faces/wflw98"])]
    parts = load_faces(read_annotations([data / "faces/300w/train"]), IBUG), load_faces(wflw, IBUG, WFLW_WEIGHT)
    return FaceSet([face for part in (*parts, turned_faces(data)) for face in part.faces], IBUG)
