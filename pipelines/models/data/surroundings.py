"""Gives a tight crop of a face the hair and shoulders of a portrait. Its edge would tell a model where the face is."""

from collections.abc import Sequence

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey, bounds, to_xy
from vidalign.training.data.faces import LabelledFace
from vidalign.training.data.occluders import blend

MARGIN = 0.3  # of the crop's side, added all round
FACE_SHARE = 0.6  # of the crop's side, that the portrait's own face takes behind it
MOST_EATEN = 0.14  # of the crop's side, by which the portrait reaches into it


def surrounded(
    crop: Grey, face: Array | None, portraits: Sequence[LabelledFace], rng: np.random.Generator
) -> tuple[Grey, int]:
    """The larger picture, and the pixels added on each side. The portrait keeps off the points of `face`."""
    margin = round(MARGIN * len(crop))
    padded = cv2.copyMakeBorder(crop, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    size = padded.shape[::-1]
    portrait = portraits[int(rng.integers(len(portraits)))]
    x, y, width, height = bounds(portrait.shape)
    scale = FACE_SHARE * len(crop) / height * rng.uniform(0.95, 1.2)
    across = scale * rng.choice([-1, 1])
    matrix = np.array(
        [[across, 0, size[0] / 2 - across * (x + width / 2)], [0, scale, 0.55 * size[1] - scale * (y + height / 2)]]
    )
    picture = cv2.warpAffine(portrait.image, matrix, size, borderMode=cv2.BORDER_REFLECT)

    inside = cv2.distanceTransform(np.pad(np.ones_like(crop), margin), cv2.DIST_L1, 3)
    eaten = cv2.resize(rng.random((6, 6), np.float32), size) * (MOST_EATEN * len(crop))
    alpha = ((inside - eaten) / rng.uniform(3, 12) + 1).clip(0, 1).astype(np.float32)
    if face is not None:
        hull = cv2.convexHull(to_xy(face.mean() + 1.2 * (face - face.mean())).astype(np.int32) + margin)
        alpha = np.maximum(alpha, cv2.blur(cv2.fillConvexPoly(np.zeros_like(alpha), hull, 1.0), (7, 7)))
    seam = alpha * (1 - alpha)
    gain = np.clip(((padded * seam).sum() + 1) / ((picture * seam).sum() + 1), 0.3, 1.3)
    picture = cv2.convertScaleAbs(picture, alpha=float(gain))
    blend(picture, padded, alpha)
    return picture, margin
