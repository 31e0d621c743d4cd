"""Random crops of scenes, with what the network should say in each cell."""

import cv2
import numpy as np

from pipelines.models.detector.scenes import Scene
from vidalign.detect.network import STRIDE, UNIT, cell_centres
from vidalign.geometry.arrays import Array, Grey

CROP = 80
CELLS = CROP // STRIDE
SIZES = (11.0, 60.0)  # faces that the network must find; it may or may not fire on those a little outside
PADDING = 112  # the grey level that the network takes for zero
CENTRES = cell_centres(*np.mgrid[:CELLS, :CELLS])
LEVELS = np.arange(256, dtype=np.float32) / 255


class Crops:
    """Draws from several groups of scenes, each with its share."""

    def __init__(self, groups: list[tuple[list[Scene], float]]) -> None:
        self._scenes = [scene for scenes, _ in groups for scene in scenes]
        self._pyramids = [_pyramid(scene.image) for scene in self._scenes]
        self._empty = [scene.image for scene in self._scenes if not len(scene.boxes)]
        weights = []
        for scenes, share in groups:
            faces = np.array([max(1, (~scene.ignored).sum()) ** 0.7 for scene in scenes])
            weights.append(share * faces / faces.sum())
        self._cumulative = np.cumsum(np.concatenate(weights))

    def batch(self, mosaics: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Pictures (n, 1, h, w) and targets (n, 15, rows, columns), NaN where nothing is asked.

        Crops are laid four by four, so that few cells see the padding, as in a real frame.
        """
        chosen = np.searchsorted(self._cumulative, rng.random(16 * mosaics) * self._cumulative[-1])
        images, targets = zip(*(self._crop(int(index), rng) for index in chosen), strict=True)
        return _mosaic(np.stack(images)[:, None]), _mosaic(np.stack(targets))

    def _surroundings(self, rng: np.random.Generator) -> Grey:
        """What lies outside a scene. Were it always black, a small bright square would be taken for a portrait."""
        if not self._empty or rng.random() < 0.25:
            return np.zeros((CROP, CROP), np.uint8)
        image = self._empty[rng.integers(len(self._empty))]
        top, left = (rng.integers(max(1, side - 2 * CROP)) for side in image.shape)
        return cv2.resize(image[top : top + 2 * CROP, left : left + 2 * CROP], (CROP, CROP))

    def _crop(self, index: int, rng: np.random.Generator) -> tuple[Grey, Array]:
        scene = self._scenes[index]
        height, width = scene.image.shape
        centres = scene.boxes[:, 0] + scene.boxes[:, 2] / 2 + 1j * (scene.boxes[:, 1] + scene.boxes[:, 3] / 2)
        sizes = np.sqrt(scene.boxes[:, 2] * scene.boxes[:, 3])
        wanted = np.flatnonzero(~scene.ignored & (sizes > 12))
        face = None
        if len(wanted) and rng.random() < 0.75:
            face = wanted[rng.integers(len(wanted))]
            scale = min(2.0, np.exp(rng.uniform(np.log(12), np.log(56))) / sizes[face])
            focus = centres[face] + complex(*rng.uniform(-0.38, 0.38, 2)) * CROP / scale
        else:
            scale = np.exp(rng.uniform(np.log(min(1.0, 0.8 * CROP / min(height, width))), np.log(1.5)))
            focus = complex(rng.uniform(0.1, 0.9) * width, rng.uniform(0.1, 0.9) * height)
        scale_rotation = scale * np.exp(1j * rng.normal(0, 0.45 if rng.random() < 0.25 else 0.12))
        mirror, aspect = rng.random() < 0.5, np.exp(rng.normal(0, 0.05))

        def place(points: Array) -> Array:
            moved = (points - focus) * scale_rotation
            return moved.real * (-aspect if mirror else aspect) + 1j * moved.imag / aspect + (CROP - 1) / 2 * (1 + 1j)

        level = min(len(self._pyramids[index]) - 1, max(0, int(-np.log2(scale) + 0.2)))
        step = 2**level
        origin, right, down = place(np.array([0, step, 1j * step]) + (step - 1) / 2 * (1 + 1j))
        axes = np.array([right - origin, down - origin, origin])
        image, matrix = self._surroundings(rng), np.stack([axes.real, axes.imag])
        cv2.warpAffine(self._pyramids[index][level], matrix, (CROP, CROP), image, borderMode=cv2.BORDER_TRANSPARENT)
        points = place(scene.points)[:, [1, 0, 2, 4, 3]] if mirror else place(scene.points)
        sides = scene.boxes[:, 2:] * scale * np.array([aspect, 1 / aspect])
        centres, ignored = place(centres), scene.ignored
        image = _degrade(image, rng)
        if face is not None and rng.random() < 0.08:
            ignored = ignored | _cut_off(image, centres, centres[face], scale * sizes[face], rng)
        return image, _targets(centres, sides, points, ignored)


def _cut_off(image: Grey, centres: Array, centre: complex, size: float, rng: np.random.Generator) -> Array:
    """End the picture inside the face at `centre`, as a frame's edge does. Gives which `centres` are then outside."""
    quarter_turns = int(rng.integers(4))
    view = np.rot90(image, quarter_turns)
    middle = (CROP - 1) / 2
    columns = ((np.append(centres, centre) - middle * (1 + 1j)) * (-1j) ** quarter_turns).real + middle
    edge = int(np.clip(columns[-1] + size * rng.uniform(0.1, 0.5), 1, CROP))
    # Past a frame's edge the network sees black, its own padding, or the last pixel repeated.
    view[:, edge:] = (0, PADDING, view[:, edge - 1 : edge].copy())[rng.integers(3)]
    outside: Array = columns[:-1] > edge
    return outside


def _pyramid(image: Grey) -> list[Grey]:
    levels = [image]
    while min(levels[-1].shape) >= 48:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def _mosaic(crops: Array) -> Array:
    _, channels, side, _ = crops.shape
    return (
        crops.reshape(-1, 4, 4, channels, side, side)
        .transpose(0, 3, 1, 4, 2, 5)
        .reshape(-1, channels, 4 * side, 4 * side)
    )


def _degrade(image: Grey, rng: np.random.Generator) -> Grey:
    if rng.random() < 0.15:
        x, y = rng.integers(0, CROP, 2)
        image[y : y + rng.integers(4, 20), x : x + rng.integers(4, 20)] = rng.integers(256)
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.1))
    darkest, brightest = ((0.17, 0.7), (0.7, 1.3), (1.3, 1.9))[rng.choice(3, p=[0.25, 0.68, 0.07])]
    gain = rng.uniform(darkest, brightest)
    black = rng.random() ** 3 * max(0.0, 1 - gain) + rng.normal(0, 0.02)
    tones = 255 * (black + gain * LEVELS ** np.exp(rng.normal(0, 0.3)))
    image = cv2.LUT(image, tones.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.15:
        image = (image + rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 6)).clip(0, 255).astype(np.uint8)
    return image


def _targets(centres: Array, sides: Array, points: Array, ignored: Array) -> Array:
    targets = np.full((15, CELLS, CELLS), np.nan, np.float32)
    targets[0] = 0
    sizes = np.sqrt(sides.prod(axis=1))
    outside = np.maximum(np.abs(centres.real - CROP / 2), np.abs(centres.imag - CROP / 2)) - CROP / 2
    seen = np.flatnonzero((outside < sizes / 2) & (sizes < 1.5 * SIZES[1]))
    for face in seen:
        near = np.abs(CENTRES - centres[face]) < max(STRIDE, sizes[face] * (0.6 if ignored[face] else 0.33))
        targets[0, near] = np.nan
    for face in seen[np.argsort(-sizes[seen])]:
        size = sizes[face]
        if ignored[face] or not SIZES[0] <= size <= SIZES[1] or outside[face] > -0.1 * size:
            continue
        near = np.abs(CENTRES - centres[face]) < max(0.75 * STRIDE, 0.22 * size)
        offsets = (np.append(centres[face], points[face])[:, None] - CENTRES[near]) / size
        targets[0, near] = 1
        targets[1, near], targets[2, near] = offsets[0].real, offsets[0].imag
        targets[3:5, near] = np.log(sides[face] / UNIT)[:, None]
        targets[5::2, near], targets[6::2, near] = offsets[1:].real, offsets[1:].imag + 0 * offsets[1:].real
    return targets
