"""Fits the map from a detection to a rough shape, which lets one detector serve any markup."""

import numpy as np

from vidalign.detect.detections import Detections
from vidalign.detect.entry import FEATURES, normalised
from vidalign.detect.network import Network
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, bounds
from vidalign.geometry.frame import Frame
from vidalign.training.data.faces import FaceSet

MOST_FACES = 1500  # more change nothing
FEWEST_FACES = 8


def train_entry(faces: FaceSet, network: bytes, rng: np.random.Generator) -> list[Array]:
    detector, matches, shapes = Network(network), [], []
    chosen = rng.permutation(len(faces))[:MOST_FACES]
    for index in chosen:
        face = faces.faces[index]
        image, shape = (face.mirrored(faces.markup) if index % 2 else face)[:2]
        size = bounds(shape)[2:].max()
        found = detector.detect(Frame.of(image), size * rng.uniform(0.4, 0.9), 0.3)
        near = np.flatnonzero((np.abs(found.centres - shape.mean()) < 0.4 * found.sizes) & (found.sizes > 0.6 * size))
        if len(near):
            matches.append(found.take(near[:1]))
            shapes.append(shape)
    if len(matches) < FEWEST_FACES:
        raise UsageError(
            f"the detector finds only {len(matches)} of {len(chosen)} annotated faces; are they human faces?"
        )
    scale_rotation, shift, features = normalised(Detections(*map(np.concatenate, zip(*matches, strict=True))))
    penalty = np.diag([0.05] * (FEATURES - 1) + [0.0])
    entry = np.linalg.solve(features.T @ features + penalty, features.T @ ((np.array(shapes) - shift) / scale_rotation))
    return [entry.astype(np.complex64)]
