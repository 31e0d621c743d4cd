"""Runs the networks of MediaPipe's `face_landmarker.task` with OpenCV.

MediaPipe's own package brings a second OpenCV, and reports its use to its maker.
"""

import io
from typing import NamedTuple
from zipfile import ZipFile

import cv2
import numpy as np

from pipelines.models.mesh.surface import VERTICES, flat, read_surface
from vidalign.geometry.arrays import Array, bounds, sigmoid, to_points

EYE_CORNERS = 33, 263
IRIS = 5  # points of each iris, which follow the surface's vertices: its centre, and four on its rim
MESH_POINTS = VERTICES + 2 * IRIS
MIRRORED_IRISES = VERTICES + np.array([5, 8, 7, 6, 9, 0, 3, 2, 1, 4])
DETECTOR_SIDE, MESH_SIDE = 128, 256
REGION = 1.5  # the side of what the mesh network is shown, over the face's
MIN_SCORE = MIN_PRESENCE = 0.5
ANCHORS = np.concatenate(
    [
        np.repeat((np.arange(cells) + 0.5 + 1j * (np.arange(cells)[:, None] + 0.5)).ravel() / cells, anchors)
        for cells, anchors in ((16, 2), (8, 6))
    ]
)


class Region(NamedTuple):
    """A square in a photo, whose coordinates start at the first pixel's corner."""

    centre: complex
    across: complex  # from its left side to its right side

    def cut(self, photo: Array, side: int, border: int) -> Array:
        step = self.across / side
        origin = self.centre - step * (side - 1) / 2 * (1 + 1j) - (0.5 + 0.5j)
        axes = np.array([step, 1j * step, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(photo, np.stack([axes.real, axes.imag]), (side, side), flags=flags, borderMode=border)


class Landmarker:
    """Photos are RGB. A mesh is (478, 3) in their pixels, with z away from the camera."""

    def __init__(self, task: bytes) -> None:
        files = ZipFile(io.BytesIO(task))
        self._detector, self._mesher = (
            cv2.dnn.readNetFromTFLite(np.frombuffer(files.read(f"{name}.tflite"), np.uint8))
            for name in ("face_detector", "face_landmarks_detector")
        )
        self._mirror = np.concatenate([read_surface(task).mirror, MIRRORED_IRISES])

    def detect(self, photo: Array, within: Region) -> list[Region]:
        """Around each face that fills a fifth of `within` or more, the best first."""
        picture = within.cut(photo, DETECTOR_SIDE, cv2.BORDER_CONSTANT)
        self._detector.setInput(cv2.dnn.blobFromImage(picture, 1 / 127.5, mean=(127.5,) * 3))
        (values,), (logits,) = self._detector.forward(["regressors", "classificators"])
        scores, offsets = sigmoid(logits[:, 0]), to_points(values.reshape(-1, 8, 2)) / DETECTOR_SIDE
        centres, sides, levels = ANCHORS + offsets[:, 0], offsets[:, 1].real, offsets[:, 3] - offsets[:, 2]
        regions = []
        while scores[best := scores.argmax()] >= MIN_SCORE:
            same = (np.abs(centres - centres[best]) <= abs(sides[best]) / 2) & (scores >= MIN_SCORE)
            centre, side, level = (np.average(part[same], weights=scores[same]) for part in (centres, sides, levels))
            across = REGION * side * np.exp(1j * np.angle(level))
            regions.append(Region(within.centre + (centre - 0.5 - 0.5j) * within.across, across * within.across))
            scores[same] = 0
        return regions

    def mesh(self, photo: Array, region: Region, mirrored: bool = False) -> Array | None:
        """None if the network sees no face there."""
        picture = region.cut(photo, MESH_SIDE, cv2.BORDER_REPLICATE)
        self._mesher.setInput(cv2.dnn.blobFromImage(cv2.flip(picture, 1) if mirrored else picture, 1 / 255))
        values, presence = self._mesher.forward(["Identity", "Identity_1"])
        if sigmoid(presence).item() < MIN_PRESENCE:
            return None
        local = values.reshape(MESH_POINTS, 3) / MESH_SIDE - [0.5, 0.5, 0]
        if mirrored:
            local = local[self._mirror] * [-1, 1, 1]
        points = region.centre + flat(local) * region.across
        return np.column_stack([points.real, points.imag, local[:, 2] * abs(region.across)])


def region_around(mesh: Array) -> Region:
    points = flat(mesh)
    rotation = np.exp(1j * np.angle(points[EYE_CORNERS[1]] - points[EYE_CORNERS[0]]))
    x, y, width, height = bounds(points / rotation)
    return Region(complex(x + width / 2, y + height / 2) * rotation, REGION * max(width, height) * rotation)
