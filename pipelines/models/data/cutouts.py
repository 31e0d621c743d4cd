"""Cuts hands and face masks out of their photos."""

from pathlib import Path

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.training.data.occluders import Cutout

HAND_FILES = "**/*.[jJ][pP][gG]"
CUTOUT_SIDE = 128  # pixels; about as large as a mask is ever pasted


def read_hands(folder: Path) -> tuple[Cutout, ...]:
    """Photos of one hand before a plain wall, which is less red."""
    hands = []
    for file in sorted(folder.glob(HAND_FILES)):
        grey, red, _ = cv2.split(cv2.cvtColor(cv2.imread(str(file)), cv2.COLOR_BGR2YCrCb))
        _, skin = cv2.threshold(red, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
        skin = cv2.erode(skin, np.ones((2, 2), np.uint8))
        hands.append(_cutout(grey, cv2.GaussianBlur(skin.astype(np.float32), (3, 3), 0.6)))
    return tuple(hands)


def read_masks(folder: Path) -> tuple[Cutout, ...]:
    """Pictures with alpha. Each is cut to the mask itself, without its straps."""
    masks = []
    for file in sorted(folder.glob("*.png")):
        picture = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        picture = cv2.resize(picture, (CUTOUT_SIDE, CUTOUT_SIDE), interpolation=cv2.INTER_AREA)
        body = cv2.morphologyEx((picture[..., 3] > 127).astype(np.uint8), cv2.MORPH_OPEN, np.ones((13, 13), np.uint8))
        x, y, width, height = cv2.boundingRect(body)
        picture = picture[y : y + height, x : x + width]
        masks.append(_cutout(cv2.cvtColor(picture, cv2.COLOR_BGRA2GRAY), picture[..., 3].astype(np.float32) / 255))
    return tuple(masks)


def _cutout(grey: Grey, alpha: Array) -> Cutout:
    depth = cv2.distanceTransform(np.pad(alpha > 0.5, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = np.nonzero(depth >= 0.5 * depth.max())
    return Cutout((grey - grey[alpha > 0.5].mean()).astype(np.float32), alpha, columns + 1j * rows)
