"""Generated backgrounds. Open photos are mostly of nature, and footage is full of walls, shelves and writing."""

import string

import cv2
import numpy as np

from pipelines.models.detector.scenes import Scene, empty_scene
from vidalign.geometry.arrays import Grey

SIDE = 256


def pattern(rng: np.random.Generator) -> Grey:
    image = cv2.resize(rng.integers(20, 236, (3, 3), np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    kind = rng.integers(3)
    if kind == 0:
        _heap(image, int(rng.integers(10, 300)), rng)
    elif kind == 1:
        height, width = rng.integers(10, 70, 2)
        _heap(image, 40, rng)
        tile = cv2.rectangle(cv2.resize(image, (width, height)), (0, 0), (width, height), int(rng.integers(256)), 2)
        image = np.tile(tile, (SIDE // height + 1, SIDE // width + 1))[:SIDE, :SIDE].copy()
    else:
        _write(image, rng)
    light = cv2.resize(rng.uniform(0.6, 1.1, (4, 4)), (SIDE, SIDE))
    return cv2.GaussianBlur((image * light).clip(0, 255).astype(np.uint8), (5, 5), rng.uniform(0.3, 1.3))


def badge(background: Grey, rng: np.random.Generator) -> Scene:
    """Mirrored marks or writing in a round or square outline, as in a logo, before a piece of the background."""
    ink, paper = int(rng.integers(256)), int(rng.integers(256))
    marks, inside = np.full((128, 128), paper, np.uint8), np.zeros((128, 128), np.uint8)
    for _ in range(rng.integers(2, 8)):
        place, tone = rng.uniform(24, (68, 104)), ink if rng.random() < 0.8 else int(rng.integers(256))
        if rng.random() < 0.5:
            corners = (place + rng.normal(0, rng.uniform(4, 14), (5, 2))).astype(np.int32)
            cv2.fillConvexPoly(marks, cv2.convexHull(corners), tone, cv2.LINE_AA)
        else:
            cv2.ellipse(marks, (place, rng.uniform(4, 40, 2), rng.uniform(0, 180)), tone, int(rng.choice([-1, -1, 3])))
    marks[:, 64:] = marks[:, 63::-1]
    if rng.random() < 0.3:
        marks[:] = paper
        for baseline in range(int(rng.integers(45, 65)), 115, 36):
            text = "".join(rng.choice(list(string.ascii_uppercase + string.digits), rng.integers(1, 4)))
            cv2.putText(marks, text, (64 - 12 * len(text), baseline), 0, rng.uniform(0.9, 1.3), ink, 3)
    outline = (63.5, 63.5), (rng.uniform(85, 124), rng.uniform(110, 124)), 0
    cv2.ellipse(marks, outline, ink if rng.random() < 0.7 else paper, int(rng.integers(1, 10)), cv2.LINE_AA)
    cv2.ellipse(inside, outline, 255, int(rng.choice([-1, -1, -1, 130])))
    image = cv2.resize(background, (SIDE, SIDE)) if rng.random() < 0.6 else np.full((SIDE, SIDE), paper, np.uint8)
    np.copyto(image[64:192, 64:192], marks, where=inside > 0)
    image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return empty_scene(image)._replace(lookalikes=np.array([[38.0, 34, 52, 60]]))


def _heap(image: Grey, things: int, rng: np.random.Generator) -> None:
    """Round and square things, the smaller ones on top."""
    for size in np.sort(np.exp(rng.uniform(np.log(4), np.log(140), things)))[::-1]:
        angle = rng.uniform(0, 180) if rng.random() < 0.3 else 0
        outline, tone = (rng.uniform(0, SIDE, 2), size * np.exp(rng.normal(0, 0.6, 2)), angle), int(rng.integers(256))
        if rng.random() < 0.4:
            cv2.ellipse(image, outline, tone, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(outline).astype(np.int32), tone, cv2.LINE_AA)


def _write(image: Grey, rng: np.random.Generator) -> None:
    baseline = 0
    while baseline < SIDE:
        scale = np.exp(rng.uniform(np.log(0.35), np.log(2)))
        baseline += int(scale * rng.uniform(26, 45))
        text = "".join(rng.choice(list(string.ascii_letters + string.digits + " " * 10), 40))
        cv2.putText(image, text, (0, baseline), 0, scale, int(rng.choice([10, 245])), int(rng.integers(1, 3)))
