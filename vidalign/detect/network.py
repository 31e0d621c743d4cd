"""Our own detector: a small convolutional network on luma, run over a pyramid of halved pictures."""

import os
from itertools import count
from types import ModuleType

import cv2
import numpy as np

from vidalign.arrays import Array, Grey
from vidalign.detect.detections import Detections, merge
from vidalign.frame import Frame, shrink

STRIDE = 8  # pixels to an output cell
UNIT = 24.0  # pixels that an output of 1 stands for
SMALLEST = 16  # pixels that the smallest wanted face is scaled to; the network knows 11 to 60
LAST_LEVEL_SIDE = 40  # a face that fills a picture this small is within that range
MIN_BRIGHTNESS = 80  # a darker picture's mean is raised to this,
MAX_GAIN = 4  # by at most this factor


def runtime() -> ModuleType:
    """ONNX Runtime, told before it loads not to send usage reports to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network:
    def __init__(self, onnx: bytes) -> None:
        onnxruntime = runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every picture size that it has seen.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])

    def detect(self, frame: Frame, smallest: float, threshold: float, largest: float = np.inf) -> Detections:
        image = frame.upright(SMALLEST / smallest)
        black, white = (0, 255) if frame.full_range else (16, 235)
        gain = 255 / (white - black)
        brightness = max(1.0, gain * (cv2.mean(image)[0] - black))
        gain *= min(MAX_GAIN, max(1.0, MIN_BRIGHTNESS / brightness))
        image = cv2.addWeighted(image, gain, image, 0, -black * gain)
        parts, levels = [], count()
        while True:
            found = decode(self._run(image), threshold)
            if len(found.scores):
                parts.append(
                    found.resized(frame.geometry.width / image.shape[1], frame.geometry.height / image.shape[0])
                )
            if min(image.shape) <= LAST_LEVEL_SIDE or 3 * smallest * 2 ** next(levels) >= largest:
                return merge(parts)
            image = shrink(image, (image.shape[1] // 2, image.shape[0] // 2))

    def _run(self, image: Grey) -> Array:
        padded = cv2.copyMakeBorder(image, 0, -image.shape[0] % 16, 0, -image.shape[1] % 16, cv2.BORDER_CONSTANT)
        cells: Array = self._session.run(None, {"luma": padded[None, None]})[0][0]
        return cells


def cell_centres(rows: Array, columns: Array) -> Array:
    return (columns + 1j * rows) * STRIDE + (STRIDE - 1) / 2 * (1 + 1j)


def decode(cells: Array, threshold: float) -> Detections:
    """Read (15, rows, columns) outputs: logit, the box's centre and log sides, then five points in face sizes."""
    rows, columns = np.nonzero(cells[0] > np.log(threshold / (1 - threshold)))
    if not len(rows):
        return Detections.none()
    values = cells[:, rows, columns].T
    sides = UNIT * np.exp(values[:, 3:5])
    sizes = np.sqrt(sides.prod(axis=1))
    origins = cell_centres(rows, columns)
    centres = origins + sizes * (values[:, 1] + 1j * values[:, 2])
    points = origins[:, None] + sizes[:, None] * (values[:, 5::2] + 1j * values[:, 6::2])
    boxes = np.column_stack([centres.real - sides[:, 0] / 2, centres.imag - sides[:, 1] / 2, sides])
    return Detections(boxes.astype(np.float32), points.astype(np.complex64), 1 / (1 + np.exp(-values[:, 0])))
