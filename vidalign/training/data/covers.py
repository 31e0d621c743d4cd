"""Covers a part of a face's tile, as hands, masks, microphones, cups, dark glasses and the frame's edge do."""

from typing import NamedTuple

import cv2
import numpy as np

from vidalign.align.tile import FACE, TILE
from vidalign.geometry.arrays import Array, Grey, Shape, bounds
from vidalign.geometry.markup import IBUG
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.occluders import UNDER_A_MASK, blend, paste_hand, paste_mask


class CoverRates(NamedTuple):
    """The share of tiles that get each kind."""

    patch: float
    hand: float
    fingers: float
    mask: float
    thing: float
    board: float
    dark_glasses: float
    frame_edge: float
    skin: float = 0.0

    def scaled(self, factor: float) -> "CoverRates":
        return CoverRates(*(factor * rate for rate in self))


USUAL_RATES = CoverRates(
    patch=0.11, hand=0.035, fingers=0.025, mask=0.035, thing=0.015, board=0.015, dark_glasses=0.005, frame_edge=0.035
)
CHIN_SHARE = 0.2


def cover(tile: Grey, shape: Shape, faces: FaceSet, rates: CoverRates, rng: np.random.Generator) -> Array | None:
    """Perhaps cover some of `tile`, in place, and give the cover's alpha. `shape` is in the tile's pixels."""
    kind = np.searchsorted(np.cumsum(rates), rng.random())
    if kind == len(rates):
        return None
    painters = _patch, _hand, _fingers, _mask, _thing, _board, _dark_glasses, _frame_edge, _skin
    return painters[kind](tile, shape, faces, rng)


def _place(shape: Shape, faces: FaceSet, rng: np.random.Generator) -> complex:
    """Most things that cover a face are held to its mouth, or under its chin."""
    if faces.markup.is_ibug and rng.random() < CHIN_SHARE:
        return complex(shape[rng.integers(5, 12)]) + complex(*rng.normal((0, 10), 7))
    first = 48 if faces.markup.is_ibug and rng.random() < 0.5 else 0
    return complex(shape[rng.integers(first, len(shape))]) + complex(*rng.normal(0, 6, 2))


def _texture(tile: Grey, faces: FaceSet, rng: np.random.Generator) -> Array:
    """A piece of a picture without a face, or of a photo's corner, in any tone and at times in the face's own."""
    if faces.backgrounds and rng.random() < 0.7:
        picture = faces.backgrounds[int(rng.integers(len(faces.backgrounds)))]
        side = max(1, int(min(picture.shape) * rng.uniform(0.15, 0.7)))
        top, left = (rng.integers(length - side + 1) for length in picture.shape)
        piece = picture[top : top + side, left : left + side]
    else:
        picture = faces.faces[rng.integers(len(faces))].image
        piece = picture[-len(picture) // 3 :, : max(2, picture.shape[1] // 3)]
    piece = cv2.resize(piece, (TILE, TILE))
    tone = cv2.mean(tile[44:84, 44:84])[0] * rng.uniform(0.8, 1.2) if rng.random() < 0.4 else rng.uniform(10, 245)
    return (piece.astype(np.float32) - cv2.mean(piece)[0]) * rng.uniform(0.1, 1.0) + tone


def _lay(tile: Grey, region: Grey, texture: Array, opacity: float = 1.0) -> Array:
    alpha: Array = cv2.blur(region, (2, 2)) * np.float32(opacity / 255)
    blend(tile, texture, alpha)
    return alpha


def _patch(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    region, axes = np.zeros_like(tile), (int(rng.integers(5, 22)), int(rng.integers(12, 45)))
    cv2.ellipse(region, rng.integers(20, TILE - 12, 2).tolist(), axes, rng.uniform(0, 180), 0, 360, 255, -1)
    return _lay(tile, region, _texture(tile, faces, rng))


def _hand(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    hands = faces.occluders.hands
    if not hands:
        return _fingers(tile, shape, faces, rng)
    alpha = paste_hand(tile, shape, _place(shape, faces, rng), hands[rng.integers(len(hands))], rng)
    if rng.random() < 0.2:
        second = paste_hand(tile, shape, _place(shape, faces, rng), hands[rng.integers(len(hands))], rng)
        alpha = np.maximum(alpha, second)
    return alpha


def _fingers(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    """Fingers side by side, with shadows between them. The photographed hands are too small to show those."""
    along = 1j * np.exp(1j * rng.normal(0, 1.0))
    width, place = rng.uniform(8, 15), _place(shape, faces, rng)
    region = np.zeros_like(tile)
    for finger in np.arange(4) - 1.5:
        middle = place + 1j * along * finger * width * rng.uniform(1.0, 1.15)
        direction = along * np.exp(1j * rng.normal(0, 0.06))
        tip, base = middle - direction * (rng.uniform(12, 32) - 4 * abs(finger)), middle + 90 * direction
        ends = [(int(end.real), int(end.imag)) for end in (tip, base)]
        cv2.line(region, *ends, 0, int(width) + 2)
        cv2.line(region, *ends, 255, int(width) - 1)
    roundness = np.sqrt(cv2.distanceTransform(region, cv2.DIST_L2, 3).clip(max=width / 2) / (width / 2))
    shading = cv2.GaussianBlur(1 - rng.uniform(0.25, 0.8) * (1 - roundness), (5, 5), rng.uniform(0.5, 1.5))
    skin = cv2.mean(tile[44:84, 44:84])[0] * rng.uniform(0.85, 1.4)
    creases = _texture(tile, faces, rng)
    texture = shading * (skin + (creases - creases.mean()) * skin / 400)
    return _lay(tile, cv2.dilate(region, np.ones((3, 3), np.uint8)), texture)


def _skin(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    """A piece of another face, on its side. It has the tone, shading and folds of real skin, as a hand has."""
    other, place = faces.faces[rng.integers(len(faces))], _place(shape, faces, rng)
    size = bounds(other.shape)[2:].max()
    centre = other.shape[rng.integers(len(other.shape))] + size * complex(*rng.normal(0, 0.08, 2))
    across = size / FACE * rng.uniform(0.6, 1.5) * np.exp(1j * rng.choice([-1, 1]) * rng.uniform(0.6, 2.5))
    axes = np.array([across, 1j * across, centre - across * place])
    matrix, flags = np.stack([axes.real, axes.imag]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    piece = cv2.warpAffine(other.image, matrix, (TILE, TILE), flags=flags, borderMode=cv2.BORDER_REFLECT)
    outline = (place.real, place.imag), (rng.uniform(34, 60), rng.uniform(45, 100)), rng.uniform(0, 180)
    region = cv2.ellipse(np.zeros_like(tile), outline, 255, -1)
    gain = cv2.mean(tile[44:84, 44:84])[0] * rng.uniform(0.85, 1.25) / (cv2.mean(piece, region)[0] + 5)
    return _lay(tile, cv2.blur(region, (5, 5)), piece * np.float32(gain))


def _board(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    """All that lies beyond a line: a hat's brim or a fringe from above, a book or a desk from below, a door."""
    outwards = rng.choice([-1j, -1j, 1j, 1j, 1, -1]) * np.exp(1j * rng.normal(0, 0.2))
    centre = shape.mean() + outwards * (TILE + rng.uniform(-4, 26))
    outline = (centre.real, centre.imag), (2 * TILE, 2 * TILE), np.angle(outwards, deg=True)
    region = cv2.fillConvexPoly(np.zeros_like(tile), cv2.boxPoints(outline).astype(np.int32), 255)
    return _lay(tile, region, _texture(tile, faces, rng))


def _mask(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    """A photographed mask, or a cloth that follows the jaw."""
    masks = faces.occluders.masks
    if not faces.markup.is_ibug:
        return _thing(tile, shape, faces, rng)
    if masks and rng.random() < 0.6:
        return paste_mask(tile, shape, masks[rng.integers(len(masks))], rng)
    corners = shape[[*UNDER_A_MASK, *rng.choice([1, 15, 28, 29], 3)]]
    corners = corners.mean() + (corners - corners.mean()) * rng.uniform(1.0, 1.12)
    region = np.zeros_like(tile)
    cv2.fillConvexPoly(region, cv2.convexHull(np.stack([corners.real, corners.imag], axis=1).astype(np.int32)), 255)
    return _lay(tile, region, _texture(tile, faces, rng))


def _thing(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    """A round or square thing with a handle: a microphone, a cup, a phone or a book."""
    region, place = np.zeros_like(tile), _place(shape, faces, rng)
    width, height = np.exp(rng.uniform(np.log(22), np.log(70))) * rng.uniform(0.8, 1.3, 2)
    outline = (place.real, place.imag), (width, height), rng.normal(0, 30)
    if rng.random() < 0.6:
        cv2.ellipse(region, outline, 255, -1)
    else:
        cv2.fillConvexPoly(region, cv2.boxPoints(outline).astype(np.int32), 255)
    end = place + 90j * np.exp(1j * rng.normal(0, 0.6))
    thickness = int(width * rng.uniform(0.2, 0.9))
    cv2.line(region, (int(place.real), int(place.imag)), (int(end.real), int(end.imag)), 255, thickness)
    return _lay(tile, region, _texture(tile, faces, rng))


def _dark_glasses(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    if not faces.markup.is_ibug:
        return _patch(tile, shape, faces, rng)
    region, lens = np.zeros_like(tile), (rng.uniform(28, 38), rng.uniform(18, 30))
    centres = [complex(shape[list(eye)].mean()) + 2j for eye in IBUG.eyes]
    for centre in centres:
        cv2.ellipse(region, ((centre.real, centre.imag), lens, 0), 255, -1)
    cv2.line(region, *((int(centre.real), int(centre.imag) - 5) for centre in centres), 255, 2)
    return _lay(tile, region, _texture(tile, faces, rng) * rng.uniform(0.05, 0.35), rng.uniform(0.9, 1.0))


def _frame_edge(tile: Grey, shape: Shape, faces: FaceSet, rng: np.random.Generator) -> Array:
    """Past a frame's edge, a tile repeats the last pixel. A letterbox is black."""
    alpha, quarter_turns = np.zeros(tile.shape, np.float32), int(rng.integers(4))
    view, edge = np.rot90(tile, quarter_turns), int(rng.integers(TILE // 2 + 8, TILE - 12))
    view[:, edge:] = view[:, edge - 1 : edge].copy() if rng.random() < 0.8 else 0
    np.rot90(alpha, quarter_turns)[:, edge:] = 1
    return alpha
