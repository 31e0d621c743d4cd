"""Average precision of a detector."""

import numpy as np

from pipelines.models.detector.scenes import Scene
from vidalign.arrays import overlaps
from vidalign.detect.detections import Detector
from vidalign.frame import Frame


def average_precision(
    detector: Detector, scenes: list[Scene], smallest: float, counted_from: float = 32, overlap: float = 0.4
) -> float:
    """Area under the precision-recall curve, for faces whose size is at least `counted_from`.

    Finding a smaller or ignored face counts neither way, and neither does a stray box below that size.
    """
    outcomes, faces = [], 0
    for scene in scenes:
        counted = ~scene.ignored & (np.sqrt(scene.boxes[:, 2] * scene.boxes[:, 3]) >= counted_from)
        faces += counted.sum()
        taken = np.zeros(len(counted), bool)
        found = detector.detect(Frame.of(scene.image), smallest, 0.05)
        for matches, size, score in zip(overlaps(found.boxes, scene.boxes), found.sizes, found.scores, strict=True):
            free = matches * (counted & ~taken)
            if free.max(initial=0) >= overlap:
                taken[free.argmax()] = True
                outcomes.append((score, True))
            elif size >= counted_from and (matches * ~counted).max(initial=0) < overlap:
                outcomes.append((score, False))
    hits = np.array([hit for _, hit in sorted(outcomes, reverse=True)], bool)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / faces)
