"""Finds what a first detector wrongly takes for faces, so that the next one sees more of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.models.mesh.landmarker import Landmarker, Region
from vidalign.detect.network import Network
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame

MIN_SCORE = 0.25
SMALLEST = 20  # pixels; of anything smaller, the teacher cannot tell whether it is a face
MOST_A_PHOTO = 3
SIDE, CONTEXT = 96, 3.2  # of a negative: in pixels, and over the size of the false face


def hard_negatives(
    detector: bytes, task: bytes, photos: Sequence[Grey], pets: Sequence[Grey], _: np.random.Generator
) -> list[Array]:
    """(n, 96, 96). Upright photos may hold faces that the screening missed, so the teacher looks at each place."""
    network, teacher, negatives = Network(detector), Landmarker(task), []
    for photo in photos:
        colour = cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB)
        places = _false_faces(network, photo)
        if not any(teacher.detect(colour, place._replace(across=0.75 * place.across)) for place in places):
            negatives += [place.cut(photo, SIDE, cv2.BORDER_REFLECT) for place in places]
    turned = [np.ascontiguousarray(np.rot90(photo, 1 + number % 3)) for number, photo in enumerate(photos)]
    for photo in [*turned, *pets, *(cv2.flip(pet, 1) for pet in pets)]:
        negatives += [place.cut(photo, SIDE, cv2.BORDER_REFLECT) for place in _false_faces(network, photo)]
    return [np.array(negatives, np.uint8).reshape(-1, SIDE, SIDE)]


def _false_faces(network: Network, photo: Grey) -> list[Region]:
    found = network.detect(Frame.of(photo), SMALLEST, MIN_SCORE)
    found = found.take(np.flatnonzero(found.sizes >= SMALLEST)[:MOST_A_PHOTO])
    return [Region(centre, CONTEXT * size) for centre, size in zip(found.centres, found.sizes, strict=True)]
