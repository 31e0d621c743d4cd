"""The faces that YuNet sees clearly in a clip, by OpenCV's own call on colour frames. They are model-labelled."""

from pathlib import Path

import av
import cv2
import numpy as np

from bench.common import DATA, computed_once
from vidalign.geometry.arrays import Array, Shapes

YUNET = DATA / "yunet/face_detection_yunet_2023mar.onnx"
MIN_SCORE, MIN_WIDTH = 0.8, 36
LONGEST_SIDE = 960  # pixels: in a larger picture YuNet misses close-ups
FRAMES_JUDGED = 60  # up to twice this many of each clip, evenly spaced


def clear_faces(path: Path) -> dict[int, Array]:
    """By frame number, (faces, 4) boxes in upright pixels."""
    return computed_once("clear_faces", path.parts[-2:], lambda: _detect(path))


def _detect(path: Path) -> dict[int, Array]:
    network = cv2.FaceDetectorYN.create(str(YUNET), "", (64, 64), MIN_SCORE)
    with av.open(str(path)) as container:
        step = max(1, sum(1 for _ in container.demux(video=0)) // FRAMES_JUDGED)
    boxes = {}
    with av.open(str(path)) as container:
        for number, frame in enumerate(container.decode(video=0)):
            if number % step:
                continue
            picture = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
            scale = min(1.0, LONGEST_SIDE / max(picture.shape))
            picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            network.setInputSize(picture.shape[1::-1])
            rows = network.detect(picture)[1]
            found = np.zeros((0, 4)) if rows is None else rows[:, :4] / scale
            boxes[number] = found[found[:, 2] >= MIN_WIDTH]
    return boxes


def have_a_row(boxes: Array, shapes: Shapes) -> Array:
    """For each box, whether a shape of about its size has its centre inside."""
    centres = shapes.mean(axis=1)
    sizes = 3.2 * np.abs(shapes - centres[:, None]).mean(axis=1)
    x, y, width, height = boxes.T[..., None]
    inside = (centres.real > x) & (centres.real < x + width) & (centres.imag > y) & (centres.imag < y + height)
    return (inside & (np.abs(np.log(sizes / np.sqrt(width * height))) < np.log(2))).any(axis=1)
