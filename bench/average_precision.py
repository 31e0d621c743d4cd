"""Average precision of the faces that a model finds."""

import numpy as np

from pipelines.models.detector.scenes import Scene
from vidalign.geometry.arrays import overlaps
from vidalign.geometry.frame import Frame
from vidalign.models.finding import find_faces
from vidalign.models.model import Model

MIN_SCORE = 0.15
BOX_ASPECT = 1.3  # a usual box's height over its width


def average_precision(
    model: Model, scenes: list[Scene], thorough: bool = False, counted_from: float = 32, overlap: float = 0.4
) -> float:
    """Area under the precision-recall curve, for faces whose size is at least `counted_from`.

    Finding a smaller or ignored face counts neither way, and neither does a stray box below that size.
    """
    outcomes, faces = [], 0
    for scene in scenes:
        counted = ~scene.ignored & (np.sqrt(scene.boxes[:, 2] * scene.boxes[:, 3]) >= counted_from)
        faces += counted.sum()
        taken = np.zeros(len(counted), bool)
        found = find_faces(model, Frame.of(scene.image), counted_from, MIN_SCORE, all_turns=False, thorough=thorough)
        for score, _, size, _, centre in sorted(found, key=lambda face: -face.score):
            width, height = size / BOX_ASPECT**0.5, size * BOX_ASPECT**0.5
            box = np.array([[centre.real - width / 2, centre.imag - height / 2, width, height]])
            matches = overlaps(box, scene.boxes)[0]
            free = matches * (counted & ~taken)
            if free.max(initial=0) >= overlap:
                taken[free.argmax()] = True
                outcomes.append((score, True))
            elif size >= counted_from and (matches * ~counted).max(initial=0) < overlap:
                outcomes.append((score, False))
    hits = np.array([hit for _, hit in sorted(outcomes, reverse=True)], bool)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / faces)
