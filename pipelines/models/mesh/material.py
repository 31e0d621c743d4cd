"""Reads the open sets, and has the teacher label them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.data import open_corpus
from pipelines.models.data.corpus import read_photo
from pipelines.models.data.sets import OpenData
from pipelines.models.detector.composites import before_a_background
from pipelines.models.mesh.labelling import MeshedPhoto, face_boxes, meshed_photos
from pipelines.models.mesh.points import Definition, define_points
from pipelines.models.mesh.portraits import Portrait, is_trusted, portrait_of, shows_the_chin, with_surroundings
from pipelines.models.mesh.surface import read_surface
from vidalign.geometry.arrays import Grey
from vidalign.training.checkpoints import Checkpoints

# The longest sides, in pixels, at which photos are kept. A face is then a little larger than in a tile.
FAIRFACE_SIDE, LONDON_SIDE, CONGRESS_SIDE, BACKGROUND_SIDE = 144, 300, 250, 400


class Backgrounds(NamedTuple):
    faceless: list[Grey]
    pets: list[Grey]  # also without a human face, but the most like one


class Portraits(NamedTuple):
    definition: Definition
    whole: list[Portrait]  # with their own hair and shoulders
    surrounded: list[Portrait]
    unlabelled: list[MeshedPhoto]  # on which the teacher failed: profiles, above all


def read_backgrounds(data: OpenData, checkpoints: Checkpoints) -> Backgrounds:
    task, (pets, others) = data.read(open_corpus.TEACHER), data.read(open_corpus.NIPS2017)
    sets = {
        "nips2017": sorted(pets + others),
        "open_images": data.read(open_corpus.OPEN_IMAGES),
        "flower_photos": data.read(open_corpus.FLOWERS),
    }
    faceless: list[Grey] = []
    # DreamBooth shows no human face, and the teacher would take some of its dogs for one.
    lookalikes = [read_photo(file, BACKGROUND_SIDE) for file in data.read(open_corpus.DREAMBOOTH)]
    for name, files in sets.items():
        for file, boxes in zip(files, face_boxes(task, files, checkpoints.within(name)), strict=True):
            if not len(boxes):
                (lookalikes if file in pets else faceless).append(read_photo(file, BACKGROUND_SIDE))
    return Backgrounds(faceless, lookalikes)


def read_portraits(data: OpenData, fairface: int, backgrounds: Sequence[Grey], checkpoints: Checkpoints) -> Portraits:
    """Of the first `fairface` photos of FairFace, and of the other sets. London's are named by person."""
    task, rng = data.read(open_corpus.TEACHER), checkpoints.rng("surroundings")

    def meshed(name: str, files: list[Path], side: int, letters: int | None = None) -> list[MeshedPhoto]:
        names = [f"{name} {file.stem[:letters]}" for file in files]
        return meshed_photos(task, files, names, side, checkpoints.within(name))

    london_files, marks = data.read(open_corpus.LONDON), data.read(open_corpus.LONDON_MARKS)
    london = meshed("london", london_files, LONDON_SIDE, letters=3)
    marked = [(photo, marks[file.stem]) for file, photo in zip(london_files, london, strict=True) if file.stem in marks]
    definition = define_points(
        read_surface(task),
        data.read(open_corpus.ICT_FACEKIT),
        np.array([photo.mesh for photo, _ in marked if photo.has_mesh]),
        np.array([points * max(photo.image.shape) - (0.5 + 0.5j) for photo, points in marked if photo.has_mesh]),
    )

    def labelled(photos: list[MeshedPhoto], weight: float) -> list[Portrait]:
        return [portrait_of(photo, definition, weight) for photo in photos if is_trusted(photo, definition)]

    congress = meshed("congress", data.read(open_corpus.CONGRESS), CONGRESS_SIDE)
    busts = labelled(congress, open_corpus.CONGRESS.weight)
    donors = [bust.face for bust in busts] + [before_a_background(bust.face, backgrounds, rng) for bust in busts * 2]
    files = [photo.file for photo in data.read(open_corpus.FAIRFACE)["train"][:fairface]]
    crops = [
        with_surroundings(crop, donors, rng)
        for crop in meshed("fairface", files, FAIRFACE_SIDE)
        if not is_trusted(crop, definition) or shows_the_chin(crop)
    ]
    return Portraits(
        definition,
        whole=labelled(london, open_corpus.LONDON.weight) + busts,
        surrounded=labelled(crops, open_corpus.FAIRFACE.weight),
        unlabelled=[photo for photo in london + crops if not is_trusted(photo, definition)],
    )
