"""What the detector learns from."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipelines.models.detector.scenes import Scene
from vidalign.detect.yunet import YuNet
from vidalign.geometry.arrays import Array, Grey, Shape, to_xy
from vidalign.training.data.faces import LabelledFace
from vidalign.training.data.occluders import Occluders, paste_hand, paste_mask


class Portrait(NamedTuple):
    face: LabelledFace
    others: Array  # the boxes of other faces in its picture


class Photos(NamedTuple):
    crops: list[LabelledFace]  # too tight to show hair and shoulders
    busts: list[LabelledFace]  # that lend them theirs
    portraits: list[Portrait]
    backgrounds: list[Scene]  # a few show people, whom a model has marked
    pets: list[Scene]  # and other photos that surely show no human face
    scenes: list[Scene]  # whose faces people have marked
    occluders: Occluders
    box_map: Array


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
