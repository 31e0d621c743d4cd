"""Hands and face masks, cut out of their photos and pasted over faces."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.arrays import Array, Grey, Shape, bounds

HAND_FILES = "**/*.[jJ][pP][gG]"
CUTOUT_SIDE = 128  # pixels; about as large as a mask is ever pasted
UNDER_A_MASK = [*range(2, 15), 30, *range(48, 60)]  # iBUG points


class Cutout(NamedTuple):
    grey: Array  # float32, around zero
    alpha: Array  # float32, 0 to 1
    inner: Array  # complex: places well inside it


class Occluders(NamedTuple):
    hands: tuple[Cutout, ...] = ()
    masks: tuple[Cutout, ...] = ()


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


def paste_mask(image: Grey, shape: Shape, mask: Cutout, rng: np.random.Generator) -> Array:
    """Put a mask of any tone on the iBUG face in `image`. Gives its alpha there."""
    down = shape[8] - shape[27]
    rotation = -1j * down / abs(down) * np.exp(1j * rng.normal(0, 0.05))
    top = shape[28] + rng.uniform(-0.5, 2.0) * (shape[29] - shape[28])
    x, y, width, height = bounds(np.append(shape[UNDER_A_MASK], top) / rotation)
    grown = rng.uniform(0.95, 1.15)
    rows, columns = mask.alpha.shape
    across = rotation * rng.choice([-1, 1]) * grown * width / columns
    along = rotation * 1j * rng.uniform(1.0, 1.15) * height / rows
    origin = rotation * complex(x + width / 2, y) - across * columns / 2
    return _paste(image, mask, (across, along, origin), rng.uniform(15, 240), rng.uniform(0.4, 1.6))


def paste_hand(image: Grey, shape: Shape, place: complex, hand: Cutout, rng: np.random.Generator) -> Array:
    """Put a hand, of about the tone and size that go with the face, over `place`. Gives its alpha there."""
    x, y, width, height = bounds(shape)
    skin = cv2.getRectSubPix(image, (int(width / 2) + 1, int(height / 2) + 1), (x + width / 2, y + height / 2))
    tone = float(skin.mean()) * rng.uniform(0.7, 1.35)
    scale = rng.uniform(1.5, 2.6) * max(width, height) / len(hand.alpha)
    scale_rotation = scale * np.exp(1j * rng.normal(0, 1.0))
    across, along = scale_rotation * rng.choice([-1, 1]), scale_rotation * 1j
    middle = rng.choice(hand.inner)
    origin = place - across * middle.real - along * middle.imag
    return _paste(image, hand, (across, along, origin), tone, tone / 110 * rng.uniform(0.6, 1.6))


def _paste(image: Grey, cutout: Cutout, axes: tuple[complex, complex, complex], tone: float, contrast: float) -> Array:
    matrix, size = np.stack([np.real(axes), np.imag(axes)]), image.shape[::-1]
    alpha: Array = cv2.warpAffine(cutout.alpha, matrix, size)
    grey = cv2.warpAffine(cutout.grey, matrix, size) * np.float32(contrast) + np.float32(tone)
    blend(image, grey, alpha)
    return alpha


def blend(image: Grey, cover: Array, alpha: Array) -> None:
    """Lay `cover` over `image`, in place."""
    image[:] = (image + alpha * (cover - image.astype(np.float32))).clip(0, 255)
