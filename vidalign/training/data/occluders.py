"""Pastes cut-out hands and face masks over faces."""

from typing import NamedTuple

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey, Shape, bounds

UNDER_A_MASK = [*range(2, 15), 30, *range(48, 60)]  # iBUG points


class Cutout(NamedTuple):
    grey: Array  # float32, around zero
    alpha: Array  # float32, 0 to 1
    inner: Array  # complex: places well inside it


class Occluders(NamedTuple):
    hands: tuple[Cutout, ...] = ()
    masks: tuple[Cutout, ...] = ()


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
