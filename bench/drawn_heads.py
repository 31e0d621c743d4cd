"""ICT-FaceKit's heads, drawn with their eyes turned by known angles, for which every point is known in 3D."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from bench.common import DATA, computed_once
from pipelines.models.data.face_kit import NEUTRAL, landmark_vertices, read_face_kit
from vidalign.geometry.arrays import Array
from vidalign.measures.pose import rotations_of

FOLDER = DATA / "ICT-FaceKit/FaceXModel"
SIDE, FOCAL_LENGTH, FINE = 320, 700.0, 2  # It is drawn so many times larger, and scaled down.
TONES = {"M_Face": 0.7, "M_BackHead": 0.25, "M_GumsTongue": 0.2, "M_Teeth": 0.8, "M_IrisLeft": 0.9, "M_IrisRight": 0.9}
EYEBALLS = slice(21451, 23021), slice(23021, 24591)  # the vertices of the left and the right one
IRIS_DEGREES, PUPIL_DEGREES = 27, 10  # from the eye's axis
LID_DEGREES = 35  # of gaze, at which the lids have followed by a whole expression


class Head(NamedTuple):
    picture: Array
    points: Array  # (68, 3) mm from the camera


@cache
def _kit() -> tuple:
    def read() -> tuple:
        polygons, tones, material = [], [], ""
        for line in (FOLDER / NEUTRAL).read_text().splitlines():
            if line.startswith("usemtl"):
                material = line.split()[1]
            elif line.startswith("f ") and (material in TONES or "Sclera" in material):
                corners = [int(corner.split("/")[0]) - 1 for corner in line.split()[1:]]
                polygons.append((corners * 2)[:4])
                tones.append(TONES.get(material, -1.0))
        return read_face_kit(FOLDER), np.array(polygons), np.array(tones), landmark_vertices(FOLDER)

    return computed_once("face_kit", 1, read)


def _rotation(yaw: float, pitch: float) -> Array:
    return rotations_of(*np.array([[yaw], [pitch], [0.0]]))[0]


def draw_head(person: int, pose: tuple[float, float], gaze: tuple[float, float], distance: float = 600.0) -> Head:
    """The head's and the eyes' yaw and pitch are from the camera's axis, on which the eyes lie."""
    kit, polygons, tones, landmarks = _kit()
    rng = np.random.default_rng(person)
    vertices = kit.vertices + np.tensordot(rng.standard_normal(len(kit.identities)), kit.identities, 1)
    head = _rotation(*pose)
    turn = head.T @ _rotation(*gaze)
    raised = np.degrees(np.arcsin(turn[1, 2])) / LID_DEGREES
    lids = sum(kit.expressions[f"eyeLook{'Up' if raised > 0 else 'Down'}_{side}"] for side in "LR")
    vertices[: EYEBALLS[0].start] += abs(raised) * lids[: EYEBALLS[0].start]
    off_axis = np.full(len(vertices), 180.0)
    for eyeball in EYEBALLS:
        ball = vertices[eyeball][:770]  # its outer shell
        centre = np.linalg.lstsq(np.column_stack([2 * ball, np.ones(len(ball))]), (ball**2).sum(axis=1))[0][:3]
        arms = vertices[eyeball] - centre
        off_axis[eyeball] = np.degrees(np.arccos(-arms[:, 2] / np.linalg.norm(arms, axis=1)))
        vertices[eyeball] = centre + arms @ turn.T
    vertices = (vertices - vertices[landmarks[36:48]].mean(axis=0)) @ head.T + [0, 0, distance]

    corners = vertices[polygons]
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    light = np.array([rng.uniform(-0.4, 0.4), -0.4, -0.85])
    angles = off_axis[polygons].mean(axis=1)
    eye_tones = np.select([angles < PUPIL_DEGREES, angles < IRIS_DEGREES], [0.03, rng.uniform(0.08, 0.3)], 0.85)
    tones = np.where(tones < 0, eye_tones, tones * rng.uniform(0.6, 1.1) * _make_up(corners, vertices[landmarks]))
    greys = 255 * tones * (0.3 + 0.7 * (normals @ light).clip(0))
    pixels = 16 * (FINE * (FOCAL_LENGTH * corners[..., :2] / corners[..., 2:] + SIDE / 2) - 0.5)
    picture = np.full((FINE * SIDE, FINE * SIDE), 110, np.uint8)
    is_shown = ((normals * corners[:, 0]).sum(axis=1) < 0) & ((angles == 180) | (_kit()[2] < 0))
    for polygon in np.flatnonzero(is_shown)[np.argsort(-corners[is_shown, :, 2].mean(axis=1))]:
        cv2.fillConvexPoly(picture, pixels[polygon].round().astype(np.int32), float(greys[polygon]), cv2.LINE_8, 4)
    return Head(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA), vertices[landmarks])


def _make_up(corners: Array, points: Array) -> Array:
    """Darker brows, lashes and lips, as a factor for each polygon."""
    factor, middles = np.ones(len(corners)), corners.mean(axis=1)
    lines = [(17, 22, 4.0, 0.6), (22, 27, 4.0, 0.6), (36, 40, 1.8, 0.7), (42, 46, 1.8, 0.7), (60, 68, 6.0, 0.3)]
    for first, stop, width, darkness in lines:
        line = np.linspace(points[first : stop - 1], points[first + 1 : stop], 4).reshape(-1, 3)
        nearest = np.linalg.norm(middles[:, None] - line, axis=2).min(axis=1)
        factor *= 1 - darkness * np.exp(-((nearest / width) ** 2))
    return factor
