"""A small description of how a face looks, to tell apart the few people in one shot. It is not face recognition."""

from typing import NamedTuple

import cv2
import numpy as np

from vidalign.align.planes import PLANES, tile_of
from vidalign.geometry.arrays import Array, Grey

GRID = 20  # cells a side


class Appearance(NamedTuple):
    centre: Array  # (features,)
    axes: Array  # (features, dimensions) along which people differ more than pictures of one person do

    def describe(self, grey: Grey) -> Array:
        """A unit vector for a tile posed on the face. The dot product of two says how alike they are."""
        vector = (features(grey) - self.centre) @ self.axes
        return vector / (np.linalg.norm(vector) + np.float32(1e-9))


def features(grey: Grey) -> Array:
    """Coarse maps of tone and edges, each with its own level and contrast taken out."""
    half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    middle = tile_of(half)[0][:PLANES, :60, 12:52].astype(np.float32)
    maps = cv2.resize(middle.reshape(-1, 40), (GRID, PLANES * GRID), interpolation=cv2.INTER_AREA).reshape(PLANES, -1)
    maps = np.sqrt(maps)
    maps -= maps.mean(axis=1, keepdims=True)
    return (maps / (np.linalg.norm(maps, axis=1, keepdims=True) + np.float32(1e-3))).ravel()
