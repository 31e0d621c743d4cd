"""The openly licensed inputs of the open model, in the layouts that their makers publish."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines.models.data import corpus
from pipelines.models.data.face_kit import NEUTRAL, landmark_vertices, read_vertices
from pipelines.models.data.sets import DataSet
from vidalign.geometry.arrays import Array, Shape, to_points

MARKS = 189  # on each of London's fronts
PET_CLASSES = range(152, 295)  # ImageNet's dogs, cats and their wild kin, counted from 1


def _files(pattern: str) -> Callable[[Path], list[Path]]:
    return lambda folder: sorted(folder.glob(pattern))


def _read_nips2017(folder: Path) -> tuple[list[Path], list[Path]]:
    """The photos of dogs and cats, and the others."""
    pets, others = list[Path](), list[Path]()
    for row in sorted(corpus.read_table(folder / "images.csv"), key=lambda row: row["ImageId"]):
        kind = pets if int(row["TrueLabel"]) in PET_CLASSES else others
        kind.append(folder / f"images/{row['ImageId']}.png")
    return pets, others


def _read_london_marks(folder: Path) -> dict[str, Array]:
    """For each photo's name, its points, in units of the photo's longer side."""
    marks = {}
    for file in sorted(folder.glob("*.tem")):
        side = max(corpus.read_photo(file.with_suffix(".jpg"), np.inf).shape)
        marks[file.stem] = (to_points(np.loadtxt(file, skiprows=1, max_rows=MARKS)) + (0.5 + 0.5j)) / side
    return marks


def _read_ict_points(folder: Path) -> Shape:
    """The 68 landmark vertices of the mean face, seen from the front."""
    return to_points(read_vertices(folder / NEUTRAL, landmark_vertices(folder))[:, :2] / 10)


TEACHER = DataSet(
    "models",
    ("face_landmarker.task",),
    lambda folder: (folder / "face_landmarker.task").read_bytes(),
    use="the teacher: its meshes give the model-labelled points and poses, and it screens the backgrounds for faces",
    licence="Apache-2.0",
    credit="MediaPipe Face Landmarker (Google)",
    checksum="e8907e4caa0bd94d",
    evidence="The file holds no licence text; Apache-2.0 is the licence that it is published under. Its training "
    "photos are not public, so we could not confirm their terms.",
)
FAIRFACE = replace(
    corpus.FAIRFACE,
    use="every part but speaking, model-labelled; `val` for validation only",
    credit="FairFace, by Kimmo Karkkainen and Jungseock Joo (2021), https://github.com/joojs/fairface",
    weight=1.0,
    evidence="Its makers publish it under CC BY 4.0. We read a third party's copy of a part of it. It names no "
    "photographers, so we could not confirm each photo's own licence, or the consent of the people shown.",
)
LONDON = replace(
    corpus.LONDON,
    use="every part but speaking, model-labelled",
    credit="Face Research Lab London Set, by Lisa DeBruine and Benedict Jones (2017)",
    weight=3.0,
    evidence="Its makers publish it under CC BY. We read a third party's copy without the licence, so we could not "
    "confirm its version, or which uses the people shown agreed to.",
)
LONDON_MARKS = DataSet(
    "london/neutral_front",
    ("*.tem",),
    _read_london_marks,
    use="its human points define the 68 on the teacher's mesh",
    licence=LONDON.licence,
    credit=LONDON.credit,
    checksum="aa091e41afe67220",
    evidence="As for `london`.",
)
CONGRESS = DataSet(
    "congress-photos",
    ("img/200x250/*.jpg",),
    _files("img/200x250/*.jpg"),
    use="landmarks, detector and tracker, model-labelled; hair and shoulders around FairFace's crops",
    licence="public domain",
    credit="Congressional Pictorial Directory, by way of https://github.com/Reform-to/congress-photos",
    checksum="d0c8ebda21156a72",
    weight=3.0,
    evidence="The collection's README says that all its images are in the public domain. We could not confirm that "
    "for each photo.",
)
ICT_FACEKIT = DataSet(
    "ICT-FaceKit/FaceXModel",
    ("generic_neutral_mesh.obj", "vertex_indices.json"),
    _read_ict_points,
    use="its landmark vertices space the 68 points",
    licence="MIT",
    credit="ICT-FaceKit, copyright (c) 2020 USC Institute for Creative Technologies",
    checksum="72055ccddb7c7502",
    evidence="The licence is in its makers' repository.",
)
NIPS2017 = DataSet(
    "nips2017",
    ("images.csv", "images/*.png"),
    _read_nips2017,
    use="backgrounds",
    licence="CC BY 2.0",
    credit="The development photos of the NIPS 2017 adversarial competition, by the photographers in its `images.csv`",
    checksum="5687c5818fa5bde1",
    evidence="`images.csv` gives each photo's author, page and licence. We did not check those pages.",
)
FLOWERS = DataSet(
    "flower_photos",
    ("*/*.jpg",),
    _files("*/*.jpg"),
    use="backgrounds",
    licence="CC BY 2.0",
    credit="TensorFlow's flower photos, by the photographers in its `LICENSE.txt`",
    checksum="3072f202d2e74c5b",
    evidence="`LICENSE.txt` gives the licence, and each photo's author and page. We did not check those pages.",
)
OPEN_IMAGES = DataSet(
    "open_images",
    ("*.jpg",),
    _files("*.jpg"),
    use="backgrounds",
    licence="reported as CC BY 2.0",
    credit="Street scenes from Open Images (Google), by the photographers that it lists",
    checksum="7755a234bb16f5c5",
    evidence="Open Images lists its photos as CC BY 2.0. Our copy's files were renamed, so we could not confirm a "
    "photo's licence or name its author.",
)
DREAMBOOTH = DataSet(
    "dreambooth/dataset",
    ("*/*.jpg",),
    _files("*/*.jpg"),
    use="backgrounds: pets and toys",
    licence="CC BY 4.0 and Unsplash License",
    credit="DreamBooth, by Ruiz, Li, Jampani, Pritch, Rubinstein and Aberman, and the photographers in its "
    "`references_and_licenses.txt`",
    checksum="3c87767e55748793",
    evidence="The licence is in its makers' repository, and that file says which photos are from Unsplash. We did "
    "not check those pages.",
)
HANDS = replace(
    corpus.HANDS,
    use="pasted over faces, and into the detector's scenes",
    evidence="Its makers publish it under Apache-2.0. Our copy of a part of it came without the licence.",
)
MASKS = replace(
    corpus.MASKS,
    evidence="The masks come with a program under MIT. We could not confirm who photographed them.",
)
