"""Finds the directions in which people's tiles differ, and one person's variations do not (Fisher's discriminant)."""

import numpy as np

from vidalign.align.appearance import Appearance, features
from vidalign.arrays import Shape
from vidalign.training.data.augment import Augmenter
from vidalign.training.data.faces import FaceSet

DIMENSIONS = 96
VIEWS = 8  # of each face
SHRINKAGE = 0.5  # augmentation shows only a part of how a person varies, so its covariance is not trusted whole


def train_appearance(faces: FaceSet, mean: Shape, rng: np.random.Generator) -> Appearance:
    """A photo stands for a person, so faces that were turned from one photo teach what a turn does."""
    augmenter = Augmenter(faces, mean)
    people: dict[str, list[np.ndarray]] = {}
    for index in rng.permutation(len(faces))[:5000]:
        views = [features(augmenter.tile(index, 0.4, rng)[0]) for _ in range(VIEWS)]
        people.setdefault(faces.faces[index].photo, []).extend(views)
    centres = np.array([np.mean(views, axis=0) for views in people.values()])
    varying = np.concatenate([np.array(views) - centre for views, centre in zip(people.values(), centres, strict=True)])
    spread, axes = np.linalg.eigh(varying.T @ varying / len(varying))
    whitening = axes / np.sqrt(spread + SHRINKAGE * spread.mean())
    between = (centres - centres.mean(axis=0)) @ whitening
    apart, directions = (part[..., -DIMENSIONS:] for part in np.linalg.eigh(between.T @ between / len(between)))
    # Without the root, the few directions that say "light on dark" would outweigh all others.
    scaled = whitening @ directions / np.sqrt(1 + apart)
    return Appearance(centres.mean(axis=0), scaled.astype(np.float32))
