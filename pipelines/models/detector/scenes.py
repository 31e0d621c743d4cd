"""Pictures with every face marked, for the detector to learn from."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vidalign.detect.detections import Detections
from vidalign.detect.entry import normalised
from vidalign.detect.yunet import YuNet
from vidalign.geometry.arrays import Array, Grey, Shape, bounds, overlaps, to_xy

MIN_TEACHER_SCORE = 0.75  # YuNet's points are used from this score up


class Scene(NamedTuple):
    image: Grey
    boxes: Array  # (faces, 4) x, y, width, height
    points: Array  # (faces, 5) complex, NaN where unknown
    ignored: Array  # (faces,) neither a face to find nor background
    lookalikes: Array = np.zeros((0, 4))  # boxes of things that an earlier detector took for faces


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
    return ignoring(scene._replace(points=points), found.boxes[overlap.max(axis=0) < 0.2])


def _is_far_turned(points: Array) -> Array:
    """Whether the nose lies outside the eyes. YuNet's points on such faces are too frontal to learn from."""
    left_eye, right_eye, nose = points.T[:3]
    along = ((nose - left_eye) * (right_eye - left_eye).conj()).real
    return (along < 0) | (along > np.abs(right_eye - left_eye) ** 2)


def face_box(shape: Shape) -> Array:
    """The box around an iBUG shape and the forehead above it."""
    x, y, width, height = bounds(shape)
    return np.array([x, y - 0.25 * height, width, 1.25 * height])


def fit_box_map(ours: Detections, wanted: Array) -> Array:
    """The map by which `with_mapped_boxes` turns boxes from `face_box` into the `wanted` ones."""
    features, scale_rotation = _box_features(ours)
    theirs = ours._replace(boxes=wanted)
    way = (theirs.centres - ours.centres) / scale_rotation
    changes = np.column_stack([way.real, way.imag, np.log(wanted[:, 2:] / ours.boxes[:, 2:])])
    return np.linalg.solve(features.T @ features + 0.05 * np.eye(features.shape[1]), features.T @ changes)


def with_mapped_boxes(scene: Scene, box_map: Array) -> Scene:
    ours = Detections(scene.boxes, scene.points, scene.ignored)
    features, scale_rotation = _box_features(ours)
    changes = features @ box_map
    centres = ours.centres + (changes[:, 0] + 1j * changes[:, 1]) * scale_rotation
    sides = scene.boxes[:, 2:] * np.exp(changes[:, 2:])
    return scene._replace(boxes=np.hstack([to_xy(centres) - sides / 2, sides]))


def _box_features(faces: Detections) -> tuple[Array, Array]:
    """With the size of the nose's turn, which widens a box to either side."""
    scale_rotation, _, features = normalised(faces)
    return np.column_stack([features, np.abs(features[:, 2])]), scale_rotation[:, 0]


def ignoring(scene: Scene, boxes: Array) -> Scene:
    return scene._replace(
        boxes=np.concatenate([scene.boxes, boxes]),
        points=np.concatenate([scene.points, np.full((len(boxes), 5), np.nan)]),
        ignored=np.concatenate([scene.ignored, np.ones(len(boxes), bool)]),
    )
