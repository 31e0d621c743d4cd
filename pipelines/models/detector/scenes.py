"""Pictures with every face marked, for the detector to learn from."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.detect.yunet import YuNet
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, overlaps
from vidalign.geometry.markup import five_points

MIN_TEACHER_SCORE = 0.75  # YuNet's points are used from this score up


class Scene(NamedTuple):
    image: Grey
    boxes: Array  # (faces, 4) x, y, width, height
    points: Array  # (faces, 5) complex, NaN where unknown
    ignored: Array  # (faces,) neither a face to find nor background


def empty_scene(image: Grey) -> Scene:
    return Scene(image, np.zeros((0, 4)), np.zeros((0, 5), np.complex64), np.zeros(0, bool))


def read_scenes(folder: Path, labels: Path) -> list[Scene]:
    """Photos with a JSON file that maps each name to its `boxes_xywh` and `invalid` flags."""
    scenes = []
    for name, entry in sorted(json.loads(labels.read_bytes()).items()):
        boxes = np.array(entry["boxes_xywh"], np.float32).reshape(-1, 4)
        points = np.full((len(boxes), 5), np.nan, np.complex64)
        ignored = np.array(entry["invalid"], bool) | (boxes[:, 2:].min(axis=1) < 6)
        scenes.append(Scene(cv2.imread(str(folder / name), cv2.IMREAD_GRAYSCALE), boxes, points, ignored))
    return scenes


def with_teachers_points(scene: Scene, teacher: YuNet) -> Scene:
    """Add model-labelled points to the boxes, and ignore faces that only the teacher sees."""
    found = teacher.scan(scene.image, MIN_TEACHER_SCORE)
    if not len(found.scores) or not len(scene.boxes):
        return scene
    overlap = overlaps(scene.boxes, found.boxes)
    points = np.where(overlap.max(axis=1)[:, None] > 0.5, found.points[overlap.argmax(axis=1)], np.nan)
    points[_is_far_turned(points)] = np.nan
    return _ignoring(scene._replace(points=points), found.boxes[overlap.max(axis=0) < 0.2])


def _is_far_turned(points: Array) -> Array:
    """Whether the nose lies outside the eyes. YuNet's points on such faces are too frontal to learn from."""
    left_eye, right_eye, nose = points.T[:3]
    along = ((nose - left_eye) * (right_eye - left_eye).conj()).real
    return (along < 0) | (along > np.abs(right_eye - left_eye) ** 2)


def face_box(shape: Shape) -> Array:
    """The box around an iBUG shape and the forehead above it."""
    x, y, width, height = bounds(shape)
    return np.array([x, y - 0.25 * height, width, 1.25 * height])


def portrait_scene(image: Grey, shape: Shape, teacher: YuNet) -> Scene:
    """A photo with one iBUG shape. The teacher draws its box, so that all boxes follow one convention."""
    box = face_box(shape)[None]
    found = teacher.scan(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 0.5).resized(2, 2)
    overlap = overlaps(box, found.boxes)[0]
    if len(overlap) and overlap.max() > 0.5:
        box = found.boxes[[overlap.argmax()]]
    return _ignoring(Scene(image, box, five_points(shape)[None], np.zeros(1, bool)), found.boxes[overlap < 0.3])


def _ignoring(scene: Scene, boxes: Array) -> Scene:
    return Scene(
        scene.image,
        np.concatenate([scene.boxes, boxes]),
        np.concatenate([scene.points, np.full((len(boxes), 5), np.nan)]),
        np.concatenate([scene.ignored, np.ones(len(boxes), bool)]),
    )
