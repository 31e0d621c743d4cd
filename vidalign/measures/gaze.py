"""Where each iris is, and where the person looks."""

import numpy as np

from vidalign.geometry.arrays import PIXEL_STEPS, Array, to_points, to_xy
from vidalign.measures.close_ups import LEFT_CORNERS, RIGHT_CORNERS, CloseUp, millimetre_of
from vidalign.measures.declaration import Column, PictureMeasure, ReadFaces, Smoothing
from vidalign.measures.pose import rotations_of

RIGHT_EYE = CloseUp(RIGHT_CORNERS, drop=-1.0, height=20, width=32, step=1.4)
LEFT_EYE = RIGHT_EYE._replace(around=LEFT_CORNERS, mirrored=True)
SHUT = 0.15  # of openness
MIN_PIXELS_A_MILLIMETRE = 0.25  # An iris is then 3 pixels wide, and the face about 35.
IRIS_SMOOTHING, GAZE_SMOOTHING = Smoothing(0.08, change=0.9), Smoothing(0.08, change=4.0)  # millimetres; degrees
IRISES = ("left_iris_x", "left_iris_y"), ("right_iris_x", "right_iris_y")


def irises_and_gaze(faces: ReadFaces) -> Array:
    """The network gives each eye's iris, in millimetres of its close-up, and that eye's gaze."""
    is_large = np.abs(millimetre_of(faces.shapes)) >= MIN_PIXELS_A_MILLIMETRE
    columns, gaze, weights = [], np.zeros((len(is_large), 2)), np.zeros((len(is_large), 1))
    for side, eye, outputs in zip(("left", "right"), (LEFT_EYE, RIGHT_EYE), faces.outputs.swapaxes(0, 1), strict=True):
        is_readable = is_large & (faces.known[f"{side}_eye_open"] >= SHUT)  # That is NaN where the eye is hidden.
        # An iris is smoothed within the face, so that it does not lag behind a moving head.
        in_face = eye.from_frame(eye.to_frame(to_points(outputs[:, None, :2]), faces.cut_at), faces.shapes)
        smooth = faces.smoothed(to_xy(in_face[:, 0]), is_readable, IRIS_SMOOTHING)
        columns.append(to_xy(eye.to_frame(to_points(smooth[:, None]), faces.shapes)[:, 0]))
        weight = np.where(is_readable, faces.known[f"{side}_eye_visible"] - 0.45, 0)[:, None]
        gaze += weight * outputs[:, 2:] * [-1 if eye.mirrored else 1, 1]
        weights += weight
    columns.append(faces.smoothed(gaze / np.maximum(weights, 1e-6), weights[:, 0] > 0, GAZE_SMOOTHING))
    return np.hstack(columns)


def gaze_directions(gaze_yaw: Array, gaze_pitch: Array, roll: Array) -> Array:
    """(n, 3) unit vectors, with z along the line of sight from the camera: (0, 0, -1) is a look into it."""
    return -rotations_of(gaze_yaw, gaze_pitch, roll)[:, :, 2]


MEASURE = PictureMeasure(
    "gaze",
    (*(Column(name, PIXEL_STEPS) for iris in IRISES for name in iris), Column("gaze_yaw", 8), Column("gaze_pitch", 8)),
    close_ups=(LEFT_EYE, RIGHT_EYE),
    outputs=4,
    compute=irises_and_gaze,
    part="gaze.onnx",
    points=IRISES,
)
