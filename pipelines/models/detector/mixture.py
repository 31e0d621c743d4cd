"""Makes scenes of a model's photos, and gives each kind its share of the detector's crops."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np

from pipelines.models.data.surroundings import surrounded
from pipelines.models.detector.composites import ATTEMPTS, before_a_background, composite, scene_of, varied
from pipelines.models.detector.crops import Crops
from pipelines.models.detector.material import Photos
from pipelines.models.detector.parallel import in_parallel
from pipelines.models.detector.patterns import badge, pattern
from pipelines.models.detector.scenes import Scene, empty_scene, ignoring, with_mapped_boxes
from vidalign.geometry.arrays import Grey
from vidalign.geometry.markup import IBUG
from vidalign.training.data.faces import FaceSet, LabelledFace

CHUNK = 100  # scenes that a core makes at a time
Item = TypeVar("Item")


def mixed_crops(photos: Photos, composites: int, rng: np.random.Generator) -> Crops:
    faceless = [scene.image for scene in photos.backgrounds if not len(scene.boxes)]
    patterns = _many(lambda _, rng: pattern(rng), composites // 10 + 1, rng)
    pictures = [*faceless, *[scene.image for scene in photos.pets] * 2, *patterns]
    faces = _faces(photos, faceless, rng)
    cumulative = np.cumsum([face.weight for face in faces.faces])

    def pasted(_: int, rng: np.random.Generator) -> Scene:
        drawn = np.searchsorted(cumulative, rng.random(ATTEMPTS) * cumulative[-1])
        return with_mapped_boxes(composite(faces, drawn, pictures, rng), photos.box_map)

    def alone(face: LabelledFace, rng: np.random.Generator) -> Scene:
        image, shape = varied(face, faces, rng)
        return with_mapped_boxes(scene_of(image, [shape]), photos.box_map)

    def portrait(number: int, rng: np.random.Generator) -> Scene:
        face, others = photos.portraits[number % len(photos.portraits)]
        return ignoring(alone(face, rng), others)

    real = 1.0 if photos.scenes else 0.0  # Marked scenes take most of the composites' share.
    groups = [
        (photos.scenes, 0.4),
        (_many(pasted, composites, rng), 0.62 - 0.4 * real),
        (_many(portrait, 2 * len(photos.portraits), rng), 0.07 + 0.06 * real),
        (_many(lambda number, rng: alone(photos.crops[number], rng), len(photos.crops), rng), 0.05),
        (photos.backgrounds, 0.17 - 0.09 * real),
        (photos.pets, 0.05 + 0.04 * real),
        (list(map(empty_scene, patterns)), 0.015),
        (_many(lambda _, rng: badge(pictures[rng.integers(len(pictures))], rng), composites // 4 + 1, rng), 0.025),
    ]
    return Crops([(scenes, share) for scenes, share in groups if scenes])


def _faces(photos: Photos, faceless: Sequence[Grey], rng: np.random.Generator) -> FaceSet:
    """All that can be pasted, with hair and shoulders."""
    donors = [*photos.busts, *(before_a_background(bust, faceless, rng) for bust in photos.busts)]

    def whole(number: int, rng: np.random.Generator) -> LabelledFace:
        crop = photos.crops[number]
        image, margin = surrounded(crop.image, crop.shape, donors, rng)
        return crop._replace(image=image, shape=crop.shape + margin * (1 + 1j))

    lone = [face for face, others in photos.portraits if not len(others)]
    return FaceSet(lone + _many(whole, len(photos.crops), rng), IBUG, photos.occluders)


def _many(make: Callable[[int, np.random.Generator], Item], count: int, rng: np.random.Generator) -> list[Item]:
    """Each chunk has its own generator, so that the result does not depend on the number of cores."""
    seed = int(rng.integers(2**32))

    def chunk(first: int) -> list[Item]:
        own = np.random.default_rng([seed, first])
        return [make(number, own) for number in range(first, min(first + CHUNK, count))]

    return list(chain.from_iterable(in_parallel(chunk, range(0, count, CHUNK))))
