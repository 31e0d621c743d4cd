"""What the detector learns from, and each kind's share of its crops."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidalign.arrays import Grey, Shape
from vidalign.detect.yunet import YuNet
from vidalign.training.data.nodding import nodded
from vidalign.training.data.occluders import Occluders, paste_hand, paste_mask
from vidalign.training.detector.crops import Crops
from vidalign.training.detector.scenes import Scene, empty_scene, portrait_scene, taught_scene, with_teachers_points

Portrait = tuple[Grey, Shape]  # with an iBUG shape


class Material(NamedTuple):
    scenes: Sequence[Scene]  # with boxes, but no points
    frontal: Sequence[Portrait]
    turned: Sequence[Portrait]
    unlabelled: Sequence[Grey]  # one face each
    backgrounds: Sequence[Grey]
    occluders: Occluders
    teacher: bytes  # a YuNet file, for the boxes and points that the data lacks


def crops_of(material: Material, rng: np.random.Generator) -> Crops:
    teacher = load_teacher(material.teacher)
    portraits = [*material.frontal, *material.turned[::3]]
    plain = [portrait_scene(*portrait, teacher) for portrait in portraits]
    covered = [
        _covered(scene, shape, material.occluders, rng) for scene, (_, shape) in zip(plain, portraits, strict=True)
    ]
    bowed = [portrait_scene(*nodded(*portrait, rng.uniform(0.25, 0.7)), teacher) for portrait in portraits[::3]]
    taught = [taught_scene(image, teacher) for image in material.unlabelled]
    return Crops(
        [
            ([with_teachers_points(scene, teacher) for scene in material.scenes], 0.53),
            (plain[: len(material.frontal)], 0.06),
            ([portrait_scene(*portrait, teacher) for portrait in material.turned], 0.08),
            (covered, 0.06),
            (bowed, 0.03),
            ([scene for scene in taught if scene is not None], 0.08),
            ([empty_scene(image) for image in material.backgrounds], 0.16),
        ]
    )


def load_teacher(onnx: bytes) -> YuNet:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "teacher.onnx")
        file.write_bytes(onnx)
        return YuNet(file)


def _covered(scene: Scene, shape: Shape, occluders: Occluders, rng: np.random.Generator) -> Scene:
    image = scene.image.copy()
    if rng.random() < 0.55:
        paste_mask(image, shape, occluders.masks[rng.integers(len(occluders.masks))], rng)
    else:
        place = shape[rng.choice([3, 8, 13, 48, 54, 57, 57])]
        paste_hand(image, shape, place, occluders.hands[rng.integers(len(occluders.hands))], rng)
    return scene._replace(image=image)
