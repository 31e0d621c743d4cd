"""What the detector learns from, and each kind's share of its crops."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.data.nodding import nodded
from pipelines.models.detector.crops import Crops
from pipelines.models.detector.scenes import Scene, empty_scene, portrait_scene, with_teachers_points
from vidalign.detect.yunet import YuNet
from vidalign.geometry.arrays import Grey, Shape, to_xy
from vidalign.training.data.occluders import Occluders, paste_hand, paste_mask

Portrait = tuple[Grey, Shape]  # with an iBUG shape


class Material(NamedTuple):
    scenes: Sequence[Scene]  # with boxes, but no points
    frontal: Sequence[Portrait]
    turned: Sequence[Portrait]
    backgrounds: Sequence[Grey]
    occluders: Occluders
    teacher: bytes  # a YuNet file, for the boxes and points that the data lacks


def crops_of(material: Material, rng: np.random.Generator) -> Crops:
    teacher = load_teacher(material.teacher)
    portraits = [*material.frontal, *material.turned[::3]]
    plain = [portrait_scene(*portrait, teacher) for portrait in portraits]
    with_covers = [
        scene._replace(image=covered(scene.image, shape, material.occluders, rng))
        for scene, (_, shape) in zip(plain, portraits, strict=True)
    ]
    bowed = [portrait_scene(*nodded(*portrait, rng.uniform(0.25, 0.7)), teacher) for portrait in portraits[::3]]
    return Crops(
        [
            ([with_teachers_points(scene, teacher) for scene in material.scenes], 0.54),
            (plain[: len(material.frontal)], 0.04),
            ([portrait_scene(*portrait, teacher) for portrait in material.turned], 0.13),
            (with_covers, 0.05),
            (bowed, 0.015),
            ([empty_scene(image) for image in material.backgrounds], 0.225),
        ]
    )


def load_teacher(onnx: bytes) -> YuNet:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "teacher.onnx")
        file.write_bytes(onnx)
        return YuNet(file)


def covered(portrait: Grey, shape: Shape, occluders: Occluders, rng: np.random.Generator) -> Grey:
    """A copy with a mask or a hand over its iBUG face."""
    image = portrait.copy()
    if rng.random() < 0.55:
        paste_mask(image, shape, occluders.masks[rng.integers(len(occluders.masks))], rng)
        return image
    place = shape[rng.choice([3, 8, 13, 48, 54, 57, 57])]
    alpha = paste_hand(image, shape, place, occluders.hands[rng.integers(len(occluders.hands))], rng)
    eyes = to_xy(shape[36:48]).astype(int).clip(0, np.array(image.shape[::-1]) - 1)
    # With the eyes covered too, the network would learn to take a hand for a face.
    return image if alpha[eyes[:, 1], eyes[:, 0]].mean() < 0.4 else portrait
