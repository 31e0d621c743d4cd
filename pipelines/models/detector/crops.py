"""Random crops of scenes, with what the network should say in each cell."""

import cmath
import math

import cv2
import numpy as np

from pipelines.models.detector.scenes import Scene
from vidalign.detect.detections import PatchSize
from vidalign.detect.light import brightened
from vidalign.detect.network import STRIDE, UNIT, Network, cell_centres
from vidalign.geometry.arrays import Array, Grey

CROP = 80
CELLS = CROP // STRIDE
SIZES = (11.0, 60.0)  # faces that the network must find; it may or may not fire on those a little outside
PADDING = 112  # the grey level that the network takes for zero
CENTRES = cell_centres(*np.mgrid[:CELLS, :CELLS])
LEVELS = np.arange(256, dtype=np.float32) / 255
TURNED_SHARE, TURNED_FACELESS_SHARE = 0.06, 0.25  # of the crops of scenes with faces, and without
NIGHT_SHARE = 0.1
BACKGROUND = np.concatenate([np.zeros((1, CELLS, CELLS)), np.full((14, CELLS, CELLS), np.nan)], dtype=np.float32)


class Crops:
    """Draws from several groups of scenes, each with its share."""

    def __init__(self, groups: list[tuple[list[Scene], float]]) -> None:
        self._scenes = [scene for scenes, _ in groups for scene in scenes]
        self._pyramids = [_pyramid(scene.image) for scene in self._scenes]
        self._subjects = [_subjects(scene) for scene in self._scenes]
        self._empty = [scene.image for scene in self._scenes if not len(scene.boxes)]
        weights = []
        for scenes, share in groups:
            subjects = np.array([max(1, (~scene.ignored).sum() + len(scene.lookalikes)) ** 0.7 for scene in scenes])
            weights.append(share * subjects / subjects.sum())
        self._cumulative = np.cumsum(np.concatenate(weights))

    def batch(self, mosaics: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Pictures (n, 1, h, w) and targets (n, 15, rows, columns), NaN where nothing is asked.

        Crops are laid four by four, so that few cells see the padding, as in a real frame.
        """
        images, targets = self._some(16 * mosaics, False, rng)
        return _mosaic(images), _mosaic(targets)

    def patches(self, count: int, patch: PatchSize, rng: np.random.Generator) -> tuple[Array, Array]:
        """The same for close looks, in which most cells see the padding."""
        images, targets = self._some(count, True, rng)
        top, left = (CROP - patch.height) // 2, (CROP - patch.width) // 2
        rows, columns = (slice(margin // STRIDE, CELLS - margin // STRIDE) for margin in (top, left))
        return images[..., top : CROP - top, left : CROP - left], targets[..., rows, columns]

    def _some(self, count: int, is_close: bool, rng: np.random.Generator) -> tuple[Array, Array]:
        chosen = np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])
        images, targets = zip(*(self._crop(index, is_close, rng) for index in chosen.tolist()), strict=True)
        return np.stack(images)[:, None], np.stack(targets)

    def _surroundings(self, rng: np.random.Generator) -> Grey:
        """What lies outside a scene. Were it always black, a small bright square would be taken for a portrait."""
        if not self._empty or rng.random() < 0.25:
            return np.zeros((CROP, CROP), np.uint8)
        image = self._empty[rng.integers(len(self._empty))]
        top, left = (rng.integers(max(1, side - 2 * CROP)) for side in image.shape)
        return cv2.resize(image[top : top + 2 * CROP, left : left + 2 * CROP], (CROP, CROP))

    def _crop(self, index: int, is_close: bool, rng: np.random.Generator) -> tuple[Grey, Array]:
        scene, subjects = self._scenes[index], self._subjects[index]
        height, width = scene.image.shape
        has_subject = bool(subjects) and rng.random() < (0.95 if is_close else 0.75)
        if has_subject:
            centre, size = subjects[rng.integers(len(subjects))]
            if is_close:
                pixels = min(SIZES[1], Network.patch.face * math.exp(rng.normal(0, 0.18)))
                way = complex(*rng.normal(0, 0.13 * pixels, 2))
            else:
                pixels, way = SIZES[0] * (56 / SIZES[0]) ** rng.random(), complex(*rng.uniform(-0.38, 0.38, 2)) * CROP
            scale = min(3.0 if is_close else 2.0, pixels / size)
            focus = centre + way / scale
        else:
            scale = math.exp(rng.uniform(math.log(min(1.0, 0.8 * CROP / min(height, width))), math.log(1.5)))
            focus = complex(rng.uniform(0.1, 0.9) * width, rng.uniform(0.1, 0.9) * height)
        # A face that lies or hangs is no face: a search finds its roll by turning the picture.
        is_turned = rng.random() < (TURNED_SHARE if len(scene.boxes) else TURNED_FACELESS_SHARE)
        if is_turned:
            roll = math.pi * (1 + (rng.uniform(-0.5, 0.5) if rng.random() < 0.6 else rng.normal(0, 0.05)))
        else:
            roll = rng.normal(0, 0.45 if rng.random() < 0.25 else 0.12)
        scale_rotation = cmath.rect(scale, roll)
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
        image = _degrade(image, rng)
        centres, ignored = place(_centres(scene.boxes)), scene.ignored
        if has_subject and rng.random() < 0.08:
            ignored = ignored | _cut_off(image, centres, complex(place(np.array(centre))), scale * size, rng)
        if is_turned or not len(centres):
            return image, BACKGROUND
        points = place(scene.points)[:, [1, 0, 2, 4, 3]] if mirror else place(scene.points)
        return image, _targets(centres, scene.boxes[:, 2:] * (scale * aspect, scale / aspect), points, ignored)


def _centres(boxes: Array) -> Array:
    return boxes[:, 0] + boxes[:, 2] / 2 + 1j * (boxes[:, 1] + boxes[:, 3] / 2)


def _subjects(scene: Scene) -> list[tuple[complex, float]]:
    """The centres and sizes of what most crops show."""
    boxes = np.concatenate([scene.boxes[~scene.ignored], scene.lookalikes])
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3]).tolist()
    return [(centre, size) for centre, size in zip(_centres(boxes).tolist(), sizes, strict=True) if size > 12]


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
    if rng.random() < 0.2:
        light = cv2.resize(np.exp(0.4 * rng.standard_normal((4, 4), np.float32) - 0.15), (CROP, CROP))
        image = cv2.multiply(image, light, dtype=cv2.CV_8U)
    if rng.random() < NIGHT_SHARE:
        return _at_night(image, rng)
    chance = rng.random()
    gain = rng.uniform(*((0.17, 0.7) if chance < 0.22 else (0.7, 1.3) if chance < 0.95 else (1.3, 1.7)))
    black = rng.random() ** 3 * max(0.0, 1 - gain) + rng.normal(0, 0.02)
    tones = 255 * (black + gain * LEVELS ** np.exp(rng.normal(0, 0.3)))
    image = cv2.LUT(image, tones.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.15:
        image = (image + rng.standard_normal(image.shape, np.float32) * rng.uniform(1, 6)).clip(0, 255).astype(np.uint8)
    return _compressed(image, rng.uniform(25, 75)) if rng.random() < 0.1 else image


def _at_night(image: Grey, rng: np.random.Generator) -> Grey:
    """With the few grey levels of dark footage, and then as a search brightens it."""
    gain = math.exp(rng.uniform(math.log(0.035), math.log(0.3)))
    noise = rng.standard_normal(image.shape, np.float32) * (rng.random() ** 2 * min(2.0, 12 * gain))
    dark = (image * np.float32(gain) + noise + rng.uniform(-1, 4)).clip(0, 255).astype(np.uint8)
    dark = _compressed(dark, rng.uniform(80, 97)) if rng.random() < 0.4 else dark
    return brightened(dark, full_range=True) if rng.random() < 0.8 else dark


def _compressed(image: Grey, quality: float) -> Grey:
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1], cv2.IMREAD_GRAYSCALE)


def _targets(centres: Array, sides: Array, points: Array, ignored: Array) -> Array:
    targets = BACKGROUND.copy()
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
