"""Endless variations of annotated faces, as tiles: other poses, shapes, light, occluders and cameras."""

import cv2
import numpy as np

from vidalign.align.tile import TILE
from vidalign.arrays import Array, Grey, Shape, bounds, similarity
from vidalign.compiled import kernel
from vidalign.training.data.faces import FaceSet

HALF = (TILE - 1) / 2
LEVELS = np.arange(256, dtype=np.float32) / 255
BEND = 1.1  # tile pixels by which the nodes of a 5 x 5 mesh move, making faces that no one has


def jitter(rng: np.random.Generator, size: float) -> tuple[complex, complex]:
    """A random turn and shift. At size 1, the deviations are 4 tile pixels, 5 % and 5 degrees."""
    x, y, scale, roll = rng.standard_normal(4) * size
    return complex(np.exp(complex(0.05 * scale, 0.087 * roll))), complex(4 * x, 4 * y)


def box_pose(mean: Shape, boxes: Array) -> tuple[Array, Array]:
    """The scales and shifts that put the upright mean shape in each box."""
    both = np.vstack([bounds(mean), boxes])
    centres, sizes = (both[:, :2] + both[:, 2:] / 2) @ [1, 1j], np.sqrt(both[:, 2] * both[:, 3])
    return sizes[1:] / sizes[0], centres[1:] - centres[0] * sizes[1:] / sizes[0]


class Augmenter:
    def __init__(self, faces: FaceSet, mean: Shape, harshness: float = 1.0, boxed: bool = False) -> None:
        """`harshness` scales how often a tile is degraded; at 0 none is, and no face is bent.

        Tiles are posed by the face's points; or, if `boxed`, by its upright box, as the papers start.
        """
        self._faces, self._markup, self._harshness = faces.faces, faces.markup, harshness
        self._scale_rotations, self._shifts = (part[:, 0] for part in similarity(mean, faces.shapes))
        if boxed:
            self._scale_rotations, self._shifts = box_pose(mean, bounds(faces.shapes))
        self._cumulative = np.cumsum([face.weight for face in faces.faces])
        rows, columns = np.indices((TILE, TILE)) - HALF
        self._grid = np.stack([columns, rows], axis=-1).astype(np.float32)
        self._noise = np.random.default_rng(0).standard_normal((4 * TILE, 4 * TILE), np.float32)

    def choose(self, rng: np.random.Generator) -> int:
        return int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))

    def tile(self, index: int, misplacement: float, rng: np.random.Generator) -> tuple[Grey, Shape]:
        """A face in a tile whose pose is off by a jitter of this size, and its true shape there."""
        face = self._faces[index]
        scale_rotation, shift = jitter(rng, misplacement)
        scale_rotation, shift = (
            self._scale_rotations[index] * scale_rotation,
            self._shifts[index] + self._scale_rotations[index] * shift,
        )
        strength = float(self._harshness > 0)
        squeeze = complex(*rng.normal(0, 0.03 * strength, 2))
        axes = np.array([scale_rotation * (1 + squeeze), scale_rotation * (1j - 1j * squeeze), shift])
        mesh = rng.standard_normal((5, 5, 2), np.float32) * BEND * strength
        bend = cv2.resize(mesh, (TILE, TILE), interpolation=cv2.INTER_CUBIC)
        source = cv2.transform(self._grid + bend, np.stack([axes.real, axes.imag]))
        tile = cv2.remap(face.image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        straight = (face.shape - shift) / scale_rotation
        shape = _unbend(((straight - squeeze * straight.conj()) / (1 - abs(squeeze) ** 2)).astype(np.complex64), bend)
        if rng.random() < 0.5:
            tile, shape = cv2.flip(tile, 1), self._markup.mirrored(shape)
        return self.degrade(tile, rng), shape

    def degrade(self, tile: Grey, rng: np.random.Generator) -> Grey:
        if not self._harshness:
            return tile
        occluded, lit, blurred, small, noisy, compressed = rng.random(6) / self._harshness
        if occluded < 0.25:
            self._occlude(tile, rng)
        if lit < 0.5:
            light = cv2.resize(np.exp(rng.standard_normal((3, 3), np.float32) * 0.3), (TILE, TILE))
            tile = cv2.multiply(tile, light, scale=0.85, dtype=cv2.CV_8U)
        gain = rng.uniform(0.15, 0.5) if rng.random() < 0.1 else 1.0
        tile = cv2.LUT(tile, (255 * gain * LEVELS ** np.exp(rng.normal(0, 0.3))).astype(np.uint8))
        if blurred < 0.08:
            streak = np.zeros((9, 9), np.float32)
            x, y = rng.integers(-4, 5, 2).tolist()
            cv2.line(streak, (4 - x, 4 - y), (4 + x, 4 + y), 1.0)
            tile = cv2.filter2D(tile, -1, streak / streak.sum())
        if small < 0.25:
            side = int(rng.integers(36, 100))
            tile = cv2.resize(cv2.GaussianBlur(tile, (5, 5), 0.4 * TILE / side), (side, side))
        if noisy < 0.2:
            x, y = rng.integers(0, 3 * TILE, 2)
            noise = self._noise[y : y + len(tile), x : x + len(tile)]
            tile = cv2.addWeighted(tile, 1, noise, rng.uniform(1, 7) * gain**0.5, 0, dtype=cv2.CV_8U)
        if compressed < 0.15:
            tile = cv2.imdecode(cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 75))])[1], 0)
        return tile if len(tile) == TILE else cv2.resize(tile, (TILE, TILE))

    def _occlude(self, tile: Grey, rng: np.random.Generator) -> None:
        """Cover an ellipse with the corner of another photo, at times in the face's own tone, as a hand is."""
        other = self._faces[rng.integers(len(self._faces))].image
        cover = cv2.resize(other[-len(other) // 3 :, : max(2, other.shape[1] // 3)], (TILE, TILE))
        if rng.random() < 0.5:
            cover = cv2.addWeighted(cover, 0.5, cover, 0, cv2.mean(tile[44:84, 44:84])[0] - 0.5 * cv2.mean(cover)[0])
        mask = np.zeros_like(tile)
        axes = int(rng.integers(5, 22)), int(rng.integers(12, 45))
        cv2.ellipse(mask, rng.integers(20, TILE - 12, 2).tolist(), axes, rng.uniform(0, 180), 0, 360, 1, -1)
        cv2.copyTo(cover, mask, tile)


@kernel
def _unbend(shape: Shape, bend: Array) -> Shape:
    """The points p for which p + bend(p) is `shape`."""
    found = shape.copy()
    for point in range(len(shape)):
        for _ in range(4):
            column = int(min(max(found[point].real + TILE / 2, 0), TILE - 1))
            row = int(min(max(found[point].imag + TILE / 2, 0), TILE - 1))
            found[point] = shape[point] - complex(bend[row, column, 0], bend[row, column, 1])
    return found
