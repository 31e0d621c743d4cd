"""Turns drawn pictures into a clip, and runs the tracker's first half over it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame
from vidalign.models.model import Model
from vidalign.models.tracker import TrackerWeights, Weights
from vidalign.settings import Settings
from vidalign.shots.thumbnails import thumbnail
from vidalign.track.history import Held
from vidalign.track.live import LiveTracklets
from vidalign.track.tracklets import Tracklet

RATE = 8  # frames a second, so that every frame is an anchor


def tracklets_in(model: Model, pictures: Iterable[Grey], rate: float, stop_if_empty: bool = False) -> list[Tracklet]:
    faces = LiveTracklets(model, Settings())
    for position, picture in enumerate(pictures):
        frame = Frame.of(picture, position / rate)
        faces.advance([Held(position, frame)], thumbnail(frame), ends_shot=False)
        if stop_if_empty and not faces.live:
            break
    return faces.tracklets


def with_weights(model: Model, face: dict[str, float]) -> Model:
    return replace(model, tracker=TrackerWeights(Weights(face), Weights({})))


def piece_of(photos: Sequence[Grey], size: tuple[int, int], rng: np.random.Generator) -> Grey:
    """Of one of them, scaled to this width and height."""
    photo = photos[int(rng.integers(len(photos)))]
    rows, columns = (int(side * rng.uniform(0.5, 1)) for side in photo.shape)
    top, left = rng.integers(photo.shape[0] - rows + 1), rng.integers(photo.shape[1] - columns + 1)
    return cv2.resize(photo[top : top + rows, left : left + columns], size)


def moved(
    image: Array, about: complex, to: complex, scale_rotation: complex, size: tuple[int, ...], border: int
) -> Array:
    if abs(scale_rotation) < 0.7:
        image = cv2.GaussianBlur(image, (0, 0), 0.3 / abs(scale_rotation))
    axes = np.array([scale_rotation, 1j * scale_rotation, to - scale_rotation * about])
    return cv2.warpAffine(image, np.stack([axes.real, axes.imag]), size, borderMode=border)


def recorded(picture: Array, gain: float, noise: float, quality: int, rng: np.random.Generator) -> Grey:
    """As a camera and an encoder leave it."""
    noisy = gain * picture + noise * rng.standard_normal(picture.shape, np.float32)
    _, jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
