"""The public data of the default model, in the layout that docs/contributing/built-in-models.md describes."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pipelines.models.data.cutouts import HAND_FILES, read_hands, read_masks
from pipelines.models.data.sets import DataSet
from pipelines.models.detector.scenes import Scene, read_scenes
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Grey, rotation_about
from vidalign.geometry.markup import IBUG
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import FaceSet, load_backgrounds, load_faces
from vidalign.training.data.pictures import read_grey

WFLW_TO_IBUG = [
    *range(0, 33, 2), *range(33, 38), *range(42, 47), *range(51, 60), 60, 61, 63, 64, 65, 67, 68, 69, 71, 72, 73, 75,
    *range(76, 96),
]  # fmt: skip
RESEARCH = "non-commercial research"
LABELLED = "*.jpg", "*.pts"


class PosedFaces(NamedTuple):
    faces: FaceSet
    rotations: Array  # (faces, 3, 3) from head to picture axes: x right, y down, z away


class YawedFaces(NamedTuple):
    faces: FaceSet
    yaws: Array  # (faces,) degrees


class GroupedPhoto(NamedTuple):
    file: Path
    age: str
    race: str


def read_photo(file: Path, longest_side: float) -> Grey:
    image = read_grey(file)
    if image is None:
        raise UsageError(f"{file}: not a readable picture")
    scale = min(1.0, longest_side / max(image.shape))
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def read_table(file: Path) -> list[dict[str, str]]:
    with file.open(newline="", encoding="utf-8-sig") as text:
        return list(csv.DictReader(text))


def _read_ibug(folder: Path) -> FaceSet:
    return load_faces(read_annotations([folder]), IBUG)


def _read_wflw(folder: Path) -> FaceSet:
    annotations = [face._replace(shape=face.shape[WFLW_TO_IBUG]) for face in read_annotations([folder])]
    return FaceSet([face._replace(often_covered=True) for face in load_faces(annotations, IBUG).faces], IBUG)


def _faces_in(folder: Path, rows: list[dict[str, str]]) -> FaceSet:
    return load_faces(read_annotations([folder / f"{row['name']}.pts" for row in rows]), IBUG)


def _read_300w_lp(folder: Path) -> PosedFaces:
    """Each face is named for the AFW photo that it was made from."""
    rows = read_table(folder / "pose.csv")
    faces = _faces_in(folder, rows)
    faces = replace(faces, faces=[face._replace(photo=face.photo.split("_")[1]) for face in faces.faces])
    pitch, yaw, roll = (np.radians([float(row[f"{name}_deg"]) for row in rows]) for name in ("pitch", "yaw", "roll"))
    return PosedFaces(faces, rotation_about(0, -pitch) @ rotation_about(1, yaw) @ rotation_about(2, roll))


def _read_aflw2000(folder: Path) -> YawedFaces:
    rows = read_table(folder / "labels.csv")
    yaws = np.array([float(row["yaw_deg"]) for row in rows])
    return YawedFaces(_faces_in(folder, rows), yaws)


def _read_wider(folder: Path) -> list[Scene]:
    return read_scenes(folder / "train", folder / "train.json")


def _read_fairface(folder: Path) -> dict[str, list[GroupedPhoto]]:
    """Its `train` and `val` parts."""
    # The tables were once saved by a spreadsheet, which took two age groups for dates.
    ages = {"03-Sep": "3-9", "Oct-19": "10-19"}
    return {
        part: [
            GroupedPhoto(folder / row["file"], ages.get(row["age"], row["age"]), row["race"].replace("_", " "))
            for row in read_table(folder / f"fairface_label_{part}.csv")
        ]
        for part in ("train", "val")
    }


def _list_london(folder: Path) -> list[Path]:
    return sorted(folder.glob("*_*/*.jpg"))


IBUG_300W = DataSet(
    "faces/300w/train",
    ("*/*.jpg", "*/*.pts"),
    _read_ibug,
    use="landmarks, detector",
    licence=f"{RESEARCH}, trained models included",
    credit="300-W: points by iBUG, Imperial College London (Sagonas et al. 2016), on LFPW (Belhumeur et al. 2011), "
    "HELEN (Le et al. 2012) and AFW (Zhu and Ramanan 2012)",
    checksum="2d23db10fb1abf3a",
    weight=1.0,
)
WFLW = DataSet(
    "faces/wflw98",
    LABELLED,
    _read_wflw,
    use="landmarks, detector",
    licence=RESEARCH,
    credit="WFLW (Wu et al. 2018)",
    checksum="204792e8934b9ec6",
    weight=0.8,  # Its lids sit a little off iBUG's.
)
LP_TURNED = DataSet(
    "faces/300w_lp",
    (*LABELLED, "pose.csv"),
    _read_300w_lp,
    use="landmarks, head pose, detector",
    licence=RESEARCH,
    credit="300W-LP (Zhu et al. 2016)",
    checksum="35bff6dfff3dac89",
    weight=0.2,  # Its points are fitted by a 3D model, and all its faces are turns of the same 337.
)
LP_PROFILES = replace(LP_TURNED, folder="faces/300w_lp_rest", checksum="220c8d88225136e9")
AFLW2000 = DataSet(
    "faces/aflw2000",
    (*LABELLED, "labels.csv"),
    _read_aflw2000,
    use="validation, and the yaw at which the far eye is hidden",
    licence=RESEARCH,
    credit="AFLW2000-3D (Zhu et al. 2016), on AFLW (Koestinger et al. 2011), "
    "with MERL-RAV's labels (Kumar et al. 2020)",
    checksum="1412e99122f10269",
)
FAIRFACE = DataSet(
    "fairface",
    ("*.csv", "train/*.jpg", "val/*.jpg"),
    _read_fairface,
    use="landmarks and detector, model-labelled; `val` for validation only",
    licence="CC BY 4.0",
    credit="FairFace (Karkkainen and Joo 2021)",
    checksum="e310716a554e1df3",
    weight=0.4,
)
LONDON = DataSet(
    "london",
    ("*_*/*.jpg",),
    _list_london,
    use="landmarks and detector, model-labelled",
    licence="CC BY",
    credit="Face Research Lab London Set (DeBruine and Jones 2017)",
    checksum="51651c8658cf7dc1",
    weight=0.5,
)
WIDER = DataSet(
    "scenes",
    ("train.json", "train/*"),
    _read_wider,
    use="detector, with five points model-labelled by YuNet",
    licence="reported as CC BY-NC-ND",
    credit="WIDER FACE (Yang et al. 2016)",
    checksum="601134207f012789",
)
NO_FACE = DataSet(
    "scenes/no_face",
    ("*",),
    load_backgrounds,
    use="detector, confidence, things that cover a face",
    licence=RESEARCH,
    credit="ImageNet samples (Deng et al. 2009), Houses (Ahmed and Moustafa 2016), Asirra (Elson et al. 2007) and "
    "BSDS500 (Arbelaez et al. 2011)",
    checksum="eb9da0cab3450c77",
)
HANDS = DataSet(
    "occluders/hands",
    (HAND_FILES,),
    read_hands,
    use="pasted over faces",
    licence="Apache-2.0",
    credit="Sign Language Digits (Ayranci Anadolu High School)",
    checksum="4e0ba84628595952",
)
MASKS = DataSet(
    "occluders/masks",
    ("*.png",),
    read_masks,
    use="pasted over faces",
    licence="MIT",
    credit="MaskTheFace (Anwar and Raychowdhury 2020)",
    checksum="2e370e0dedbaf366",
)
YUNET = DataSet(
    "yunet",
    ("yunet_n_dynamic.onnx",),
    lambda folder: (folder / "yunet_n_dynamic.onnx").read_bytes(),
    use="teacher of the detector's boxes and points",
    licence="Apache-2.0",
    credit="YuNet (Wu, Peng and Yu)",
    checksum="42794eea9b9bc62d",
    trained_on=(WIDER,),
)
SETS: tuple[DataSet, ...] = (
    IBUG_300W, WFLW, LP_TURNED, LP_PROFILES, FAIRFACE, LONDON, AFLW2000, WIDER, NO_FACE, HANDS, MASKS, YUNET,
)  # fmt: skip


def turned_faces(data: Path) -> PosedFaces:
    """Both parts of 300W-LP."""
    parts = {data_set: data_set.read(data) for data_set in (LP_TURNED, LP_PROFILES)}
    faces = FaceSet.joined([part.faces.weighted(data_set.weight) for data_set, part in parts.items()])
    return PosedFaces(faces, np.concatenate([part.rotations for part in parts.values()]))


def frontal_faces(data: Path) -> FaceSet:
    """The faces whose points people placed."""
    return FaceSet.joined([data_set.read(data).weighted(data_set.weight) for data_set in (IBUG_300W, WFLW)])
