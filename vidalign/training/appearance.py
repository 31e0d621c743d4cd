"""Finds the directions in which people's tiles differ, and one person's variations do not (Fisher's discriminant)."""

import numpy as np

from vidalign.align.appearance import Appearance, features
from vidalign.geometry.arrays import Array, Shape
from vidalign.training.data.augment import Augmenter
from vidalign.training.data.covers import USUAL_RATES
from vidalign.training.data.faces import FaceSet

DIMENSIONS = 96
MOST_FACES = 6000
VARIATIONS = 8  # of each face
SHRINKAGE = 0.5  # augmentation shows only a part of how a person varies, so its covariance is not trusted whole


def train_appearance(faces: FaceSet, mean: Shape, rng: np.random.Generator) -> Appearance:
    """A photo's name stands for a person, so other views under the same name teach what turning the head does."""
    augmenter = Augmenter(faces, mean, cover_rates=USUAL_RATES.scaled(0.6))
    weights = np.array([face.weight for face in faces.faces])
    people: dict[str, list[Array]] = {}
    for index in rng.choice(len(faces), min(len(faces), MOST_FACES), replace=False, p=weights / weights.sum()):
        variations = [features(augmenter.tile(index, 0.4, rng)[0]) for _ in range(VARIATIONS)]
        people.setdefault(faces.faces[index].photo, []).extend(variations)
    centres = np.array([np.mean(variations, axis=0) for variations in people.values()])
    within = np.concatenate([np.array(one) - centre for one, centre in zip(people.values(), centres, strict=True)])
    spread, axes = np.linalg.eigh(within.T @ within / len(within))
    whitening = axes / np.sqrt(spread + SHRINKAGE * spread.mean())
    between = (centres - centres.mean(axis=0)) @ whitening
    apart, directions = (part[..., -DIMENSIONS:] for part in np.linalg.eigh(between.T @ between / len(between)))
    # Without the root, the few directions that say "light on dark" would outweigh all others.
    scaled = whitening @ directions / np.sqrt(1 + apart)
    return Appearance(centres.mean(axis=0), scaled.astype(np.float32))
