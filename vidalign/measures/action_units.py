"""The probability that each of twelve action units of the Facial Action Coding System shows."""

import numpy as np

from vidalign.geometry.arrays import Array, sigmoid
from vidalign.measures.close_ups import LEFT_CORNERS, RIGHT_CORNERS, CloseUp, millimetre_of
from vidalign.measures.declaration import Column, PictureMeasure, ReadFaces, Smoothing

UPPER_UNITS, LOWER_UNITS = (1, 2, 4, 5, 6, 7, 9), (12, 15, 17, 25, 26)  # about the eyes, and about the mouth
UNITS = UPPER_UNITS + LOWER_UNITS
FACE = CloseUp(RIGHT_CORNERS + LEFT_CORNERS, drop=40.0, height=64, width=48, step=2.5)
MIN_PIXELS_A_MILLIMETRE = 0.2  # The face is then about 28 pixels wide.
SMOOTHING = Smoothing(0.07, change=3.0)  # of the log odds


def action_units(faces: ReadFaces) -> Array:
    """The network gives log odds, and NaN for a unit that its model has not learnt."""
    known, log_odds = faces.known, faces.outputs[:, 0]
    is_large = np.abs(millimetre_of(faces.shapes)) >= MIN_PIXELS_A_MILLIMETRE
    shows_an_eye = np.maximum(known["left_eye_visible"], known["right_eye_visible"]) >= 0.5
    upper = faces.smoothed(log_odds[:, : len(UPPER_UNITS)], is_large & shows_an_eye, SMOOTHING)
    lower = faces.smoothed(log_odds[:, len(UPPER_UNITS) :], is_large & (known["mouth_visible"] >= 0.5), SMOOTHING)
    return sigmoid(np.hstack([upper, lower]))


MEASURE = PictureMeasure(
    "action_units",
    tuple(Column(f"au{unit:02}", 128) for unit in UNITS),
    close_ups=(FACE,),
    outputs=len(UNITS),
    compute=action_units,
    part="action_units.onnx",
    is_slow=True,
)
