"""Endless variations of annotated faces, as tiles: other poses, shapes, light, covers and cameras."""

from typing import NamedTuple

import cv2
import numpy as np

from vidalign.align.tile import FACE, TILE
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, similarity
from vidalign.kernels.compiled import kernel
from vidalign.training.data.covers import USUAL_RATES, CoverRates, cover
from vidalign.training.data.faces import FaceSet

HALF = (TILE - 1) / 2
CENTRE = HALF * (1 + 1j)  # of a tile, in its pixels
LEVELS = np.arange(256, dtype=np.float32) / 255
BEND = 1.1  # tile pixels by which the nodes of a 5 x 5 mesh move, making faces that no one has
TILTED_SHARE = 0.5  # of iBUG tiles, whose head is tilted out of the picture's plane
TILT_YAW, TILT_PITCH = 0.12, 0.2  # deviations, in radians
BOWED_SHARE = 0.12  # of the tilted ones, that are bowed far
# In face sizes: how far the middle of a face stands out from its outline, and the nose from that; and their widths.
FACE_DEPTH, FACE_WIDTH = 0.42, 0.42
NOSE_DEPTH, NOSE_WIDTH = 0.12, 0.11


class Variation(NamedTuple):
    tile: Grey
    shape: Shape  # in tile coordinates
    cover: Array | None  # alpha of what was laid over the tile

    def covered(self) -> Array:
        """How far each point is covered, from 0 to 1."""
        if self.cover is None:
            return np.zeros(len(self.shape))
        points = self.shape + CENTRE
        rows, columns = (np.rint(values).astype(int).clip(0, TILE - 1) for values in (points.imag, points.real))
        return self.cover[rows, columns]


def jitter(rng: np.random.Generator, size: float) -> tuple[complex, complex]:
    """A random scale_rotation and shift. At size 1, the deviations are 4 tile pixels, 5 % and 5 degrees."""
    x, y, scale, roll = rng.standard_normal(4) * size
    return complex(np.exp(complex(0.05 * scale, 0.087 * roll))), complex(4 * x, 4 * y)


def box_pose(mean: Shape, boxes: Array) -> tuple[Array, Array]:
    """The scales and shifts that put the upright mean shape in each box."""
    both = np.vstack([bounds(mean), boxes])
    centres, sizes = (both[:, :2] + both[:, 2:] / 2) @ [1, 1j], np.sqrt(both[:, 2] * both[:, 3])
    return sizes[1:] / sizes[0], centres[1:] - centres[0] * sizes[1:] / sizes[0]


class Augmenter:
    def __init__(
        self,
        faces: FaceSet,
        mean: Shape,
        harshness: float = 1.0,
        boxed: bool = False,
        mirrors: bool = True,
        cover_rates: CoverRates | None = None,
    ) -> None:
        """`harshness` scales how often a tile is degraded or covered; at 0 none is, and no face is bent.

        Tiles are posed by the face's points; or, if `boxed`, by its upright box, as the papers start.
        """
        self._faces, self._harshness, self._mirrors = faces, harshness, mirrors
        self._cover_rates = cover_rates or USUAL_RATES.scaled(harshness)
        shapes = faces.shapes
        self._scale_rotations, self._shifts = (part[:, 0] for part in similarity(mean, shapes))
        # The warp that tilts a head suits a frontal one, so it fades as the eye corners close up.
        widths = faces.markup.eye_distance(shapes) / np.abs(self._scale_rotations) / (0.62 * FACE)
        self._tilt_scales = widths.clip(max=1) ** 2 * faces.markup.is_ibug
        if boxed:
            self._scale_rotations, self._shifts = box_pose(mean, bounds(shapes))
        self._cumulative = np.cumsum([face.weight for face in faces.faces])
        rows, columns = np.indices((TILE, TILE)) - HALF
        self._grid = np.stack([columns, rows], axis=-1).astype(np.float32)
        self._noise = np.random.default_rng(0).standard_normal((4 * TILE, 4 * TILE), np.float32)

    def choose(self, rng: np.random.Generator) -> int:
        return int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))

    def tile(self, index: int, misplacement: float, rng: np.random.Generator) -> tuple[Grey, Shape]:
        """A face in a tile whose pose is off by a jitter of this size, and its true shape there."""
        return self.variation(index, misplacement, rng)[:2]

    def variation(self, index: int, misplacement: float, rng: np.random.Generator) -> Variation:
        tile, shape = self._warped(index, misplacement, rng)
        if self._mirrors and rng.random() < 0.5:
            tile, shape = cv2.flip(tile, 1), self._faces.markup.mirrored(shape)
        alpha = cover(tile, shape + CENTRE, self._faces, self._cover_rates, rng)
        return Variation(self.degrade(tile, rng), shape, alpha)

    def _warped(self, index: int, misplacement: float, rng: np.random.Generator) -> tuple[Grey, Shape]:
        face = self._faces.faces[index]
        nudge, step = jitter(rng, misplacement)
        scale_rotation = self._scale_rotations[index] * nudge
        shift = self._shifts[index] + self._scale_rotations[index] * step
        strength = float(self._harshness > 0)
        tilt = _random_tilt(rng) * self._tilt_scales[index] * strength
        # A tilted face is foreshortened along its tilt.
        squeeze = complex(*rng.normal(0, 0.03 * strength, 2)) + tilt**2 / 4
        straight = (face.shape - shift) / scale_rotation
        squeezed = ((straight - squeeze * straight.conj()) / (1 - abs(squeeze) ** 2)).astype(np.complex64)
        mesh = rng.standard_normal((5, 5, 2), np.float32) * BEND * strength
        bend = cv2.resize(mesh, (TILE, TILE), interpolation=cv2.INTER_CUBIC)
        if tilt:
            _add_parallax(bend, complex(squeezed[27:].mean()), complex(squeezed[30]), complex(tilt))
        axes = np.array([scale_rotation * (1 + squeeze), scale_rotation * (1j - 1j * squeeze), shift])
        source = cv2.transform(self._grid + bend, np.stack([axes.real, axes.imag]))
        tile = cv2.remap(face.image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return tile, _unbend(squeezed, bend)

    def degrade(self, tile: Grey, rng: np.random.Generator) -> Grey:
        if not self._harshness:
            return tile
        lit, blurred, small, noisy, compressed, dark, bright = rng.random(7) / self._harshness
        if lit < 0.5:
            light = cv2.resize(np.exp(rng.standard_normal((3, 3), np.float32) * 0.3), (TILE, TILE))
            tile = cv2.multiply(tile, light, scale=0.85, dtype=cv2.CV_8U)
        gain = 1.0
        if dark < 0.14:
            gain = rng.uniform(0.12, 0.5)
        elif bright < 0.06:
            gain = rng.uniform(1.2, 1.8)
        tile = cv2.LUT(tile, np.minimum(255, 255 * gain * LEVELS ** np.exp(rng.normal(0, 0.3))).astype(np.uint8))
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
            _, jpeg = cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 75))])
            tile = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
        return tile if len(tile) == TILE else cv2.resize(tile, (TILE, TILE))


def _random_tilt(rng: np.random.Generator) -> complex:
    """The direction in which the nose moves, and the angle in radians."""
    if rng.random() >= TILTED_SHARE:
        return 0j
    pitch = rng.uniform(0.3, 0.6) if rng.random() < BOWED_SHARE else np.clip(rng.normal(0, TILT_PITCH), -0.4, 0.5)
    return complex(rng.normal(0, TILT_YAW), pitch)


@kernel
def _add_parallax(bend: Array, middle: complex, nose: complex, tilt: complex) -> None:
    """Move each place along `tilt` by as much as it stands out from the face's mean depth."""
    mean_depth = 0.8 * FACE_DEPTH
    middle += tilt * FACE * (FACE_DEPTH - mean_depth)
    nose += tilt * FACE * (FACE_DEPTH + NOSE_DEPTH - mean_depth)
    steps = np.arange(TILE) - HALF
    face_across = FACE_DEPTH * np.exp(-0.5 * ((steps - middle.real) / (FACE * FACE_WIDTH)) ** 2)
    face_down = np.exp(-0.5 * ((steps - middle.imag) / (FACE * FACE_WIDTH)) ** 2)
    nose_across = NOSE_DEPTH * np.exp(-0.5 * ((steps - nose.real) / (FACE * NOSE_WIDTH)) ** 2)
    nose_down = np.exp(-0.5 * ((steps - nose.imag) / (FACE * NOSE_WIDTH)) ** 2)
    for row in range(TILE):
        for column in range(TILE):
            depth = face_across[column] * face_down[row] + nose_across[column] * nose_down[row] - mean_depth
            bend[row, column, 0] -= FACE * depth * tilt.real
            bend[row, column, 1] -= FACE * depth * tilt.imag


@kernel
def _unbend(shape: Shape, bend: Array) -> Shape:
    """The points p for which p + bend(p) is `shape`."""
    found = shape.copy()
    for point in range(len(shape)):
        for _ in range(12):
            column = int(min(max(found[point].real + TILE / 2, 0), TILE - 1))
            row = int(min(max(found[point].imag + TILE / 2, 0), TILE - 1))
            # Half steps, since a steep bend would make whole ones swing.
            found[point] += 0.5 * (shape[point] - complex(bend[row, column, 0], bend[row, column, 1]) - found[point])
    return found
