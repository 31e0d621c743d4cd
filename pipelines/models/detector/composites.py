"""Scenes for the detector, made by pasting portraits into photos. No openly licensed scenes have their faces marked.

Things that are no face are pasted through the same outlines, and then all is blurred and compressed together, so that
neither an edge nor a difference in quality tells where a face is.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.models.data.nodding import nodded
from pipelines.models.detector.material import covered
from pipelines.models.detector.scenes import Scene, empty_scene, face_box
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, to_xy
from vidalign.geometry.markup import five_points
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.data.occluders import blend, paste_hand

SIDE = 256
HEIGHTS = 22.0, 60.0  # pixels from the brows to the chin
ATTEMPTS = 12  # at finding a free place in a scene
FACE_SHARE = 0.62  # of what is pasted
COVERED_SHARE, BOWED_SHARE, GAPING_SHARE = 0.11, 0.08, 0.04  # of the faces


def before_a_background(face: LabelledFace, pictures: Sequence[Grey], rng: np.random.Generator) -> LabelledFace:
    image = _piece(pictures, face.image.shape, rng)
    blend(image, face.image, _outline(face.image.shape, face.shape, rng))
    return face._replace(image=image)


def scene_of(image: Grey, shapes: list[Shape]) -> Scene:
    if not shapes:
        return empty_scene(image)
    boxes = np.array([face_box(shape) for shape in shapes])
    return Scene(image, boxes, five_points(np.array(shapes)), np.zeros(len(shapes), bool))


def composite(faces: FaceSet, drawn: Array, pictures: Sequence[Grey], rng: np.random.Generator) -> Scene:
    """Pastes from the top down, so that a head may hide another's shoulders, as in a crowd, but no face."""
    image, shapes = _piece(pictures, (SIDE, SIDE), rng), []
    usual_height, taken = np.exp(rng.uniform(*np.log(HEIGHTS))), list[tuple[complex, float]]()
    places = rng.uniform(0.08, 0.92, (len(drawn), 2)) @ [SIDE, 1j * SIDE]
    for index, place in zip(drawn, places[np.argsort(places.imag)], strict=True):
        height = usual_height * np.exp(rng.normal(0, 0.15))
        if any(abs(place - other) < 0.9 * (height + its_height) for other, its_height in taken):
            continue
        taken.append((place, height))
        face, is_face = faces.faces[index], rng.random() < FACE_SHARE
        source, shape = varied(face, faces, rng) if is_face else (_no_face(face, faces, pictures, rng), face.shape)
        pasted = _paste(image, source, shape, place, height, rng)
        if is_face:
            shapes.append(pasted)
    image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.2, 0.9))
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))])
    return scene_of(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), shapes)


def varied(face: LabelledFace, faces: FaceSet, rng: np.random.Generator) -> tuple[Grey, Shape]:
    chance = rng.random()
    if chance < COVERED_SHARE:
        return covered(face.image, face.shape, faces.occluders, rng), face.shape
    if chance < COVERED_SHARE + BOWED_SHARE:
        return nodded(face.image, face.shape, rng.uniform(0.25, 0.7))
    if chance < COVERED_SHARE + BOWED_SHARE + GAPING_SHARE:
        return _gaping(face.image, face.shape, rng), face.shape
    return face.image, face.shape


def _gaping(portrait: Grey, shape: Shape, rng: np.random.Generator) -> Grey:
    """A copy with a wide open mouth drawn on, and often a tongue."""
    image, across, mouth = portrait.copy(), shape[54] - shape[48], shape[48:].mean()
    skin = float(cv2.getRectSubPix(image, (5, 5), (shape[29].real, shape[29].imag)).mean())
    down = 1j * np.exp(1j * np.angle(across)) * abs(shape[8] - shape[33])
    parts = [(0.1, 0.9, skin * rng.uniform(0.05, 0.4)), (rng.uniform(0.2, 0.45), 0.6, skin * rng.uniform(0.5, 1.15))]
    for drop, width, tone in parts[: rng.integers(1, 3)]:
        centre, sides = mouth + drop * down, (width * abs(across), rng.uniform(0.35, 0.7) * abs(down))
        oval = (centre.real, centre.imag), sides, np.angle(across, deg=True)
        blend(
            image,
            np.array(tone, np.float32),
            cv2.blur(cv2.ellipse(np.zeros(image.shape, np.float32), oval, 1.0, -1), (3, 3)),
        )
    return image


def _no_face(face: LabelledFace, faces: FaceSet, pictures: Sequence[Grey], rng: np.random.Generator) -> Grey:
    """What stands in for a portrait: a piece of a photo, a hand, or the portrait with that piece for its face."""
    piece, chance = _piece(pictures, face.image.shape, rng), rng.random()
    if chance < 0.2:
        hands = faces.occluders.hands
        paste_hand(piece, face.shape, face.shape.mean(), hands[rng.integers(len(hands))], rng)
    elif chance < 0.4:
        region = cv2.fillConvexPoly(np.zeros(piece.shape, np.float32), _hull(face.shape, 1.3), 1.0)
        blend(piece, face.image, 1 - cv2.blur(region, (9, 9)))
    return piece


def _piece(pictures: Sequence[Grey], size: tuple[int, ...], rng: np.random.Generator) -> Grey:
    picture = pictures[int(rng.integers(len(pictures)))]
    height, width = (max(1, int(side * rng.uniform(0.4, 1.0))) for side in [min(picture.shape)] * 2)
    top, left = rng.integers(picture.shape[0] - height + 1), rng.integers(picture.shape[1] - width + 1)
    return cv2.resize(picture[top : top + height, left : left + width], size[::-1])


def _hull(points: Array, grown: float = 1.0) -> Array:
    return cv2.convexHull(to_xy(points.mean() + grown * (points - points.mean())).astype(np.int32))


def _outline(size: tuple[int, ...], shape: Shape, rng: np.random.Generator) -> Array:
    """The alpha of a head around an iBUG shape, with a neck and shoulders."""
    x, y, width, height = bounds(shape)
    # The back of a turned head lies opposite to its nose.
    head = complex(x + width / 2 - 0.35 * (shape[30].real - x - width / 2), y + 0.25 * height)
    slack = rng.uniform(1.0, 1.2) if rng.random() < 0.6 else rng.uniform(1.2, 1.6)
    around = np.exp(2j * np.pi * np.arange(14) / 14) * rng.uniform(0.92, 1.1, 14)
    skull = head + slack * height * (0.58 * around.real + 0.76j * around.imag)
    neck, spread = complex(head.real, y + height), rng.uniform(0.7, 1.3)
    shoulder = np.array([0.35 - 0.3j, spread + 0.4j, spread + 2j])
    body = neck + height * np.append(shoulder, -shoulder.conj())
    alpha = np.zeros(size, np.float32)
    for hull in _hull(skull), _hull(body), _hull(shape, rng.uniform(1.02, 1.15)):
        cv2.fillConvexPoly(alpha, hull, 1.0)
    alpha[[0, -1]] = alpha[:, [0, -1]] = 0
    softness = 1 + 2 * int(height * rng.uniform(0.01, 0.06))
    return cv2.blur(alpha, (softness, softness))


def _paste(image: Grey, source: Grey, shape: Shape, place: complex, height: float, rng: np.random.Generator) -> Shape:
    """Gives the shape's place in `image`."""
    scale, alpha = height / bounds(shape)[3], _outline(source.shape, shape, rng)
    source = cv2.GaussianBlur(source, (0, 0), 0.3 / scale).astype(np.float32)
    if rng.random() < 0.5:
        source *= cv2.resize(np.exp(rng.standard_normal((3, 3), np.float32) * 0.35), source.shape[::-1])
    across = scale * np.exp(1j * rng.normal(0, 0.08))
    axes = np.array([across, 1j * across, place - across * shape.mean()])
    matrix = np.stack([axes.real, axes.imag])
    source = cv2.warpAffine(source * np.float32(rng.uniform(0.7, 1.2)), matrix, (SIDE, SIDE))
    blend(image, source, cv2.warpAffine(alpha, matrix, (SIDE, SIDE)))
    return across * shape + axes[2]
