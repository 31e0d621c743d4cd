"""Our own detector: a small convolutional network on luma, run over a pyramid of halved pictures."""

import math
from itertools import count

import cv2
import numpy as np

from vidalign.detect.detections import Detections, PatchSize, merge, merge_in_place
from vidalign.detect.light import brightened
from vidalign.detect.runtime import one_thread_session
from vidalign.geometry.arrays import Array, Grey
from vidalign.geometry.frame import Frame, shrink
from vidalign.kernels.compiled import lean_kernel

STRIDE = 8  # pixels to an output cell
UNIT = 24.0  # pixels that an output of 1 stands for
SMALLEST = 16  # pixels that the smallest wanted face is scaled to; the network knows 11 to 60
LAST_LEVEL_SIDE = 40  # a face that fills a picture this small is within that range


class Network:
    least_pixels, clear_pixels = 11.0, 15.0
    patch, wide_patch = PatchSize(48, 64, 42), PatchSize(80, 80, 42)

    def __init__(self, onnx: bytes) -> None:
        self._session = one_thread_session(onnx)

    def detect_as_is(self, image: Grey, threshold: float) -> Detections:
        return merge_in_place(decode(self._run(image), threshold))

    def detect(self, frame: Frame, smallest: float, threshold: float, largest: float = np.inf) -> Detections:
        image = brightened(frame.upright(SMALLEST / smallest), frame.full_range)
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
        below, beside = -image.shape[0] % 16, -image.shape[1] % 16
        padded = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT) if below or beside else image
        cells: Array = self._session.run(["cells"], {"luma": padded[None, None]})[0][0]
        return cells


class Scanner(Network):
    """A far thinner network of the same form. It needs more pixels of a face, and only says where to look."""

    least_pixels = 13.0


def cell_centres(rows: Array, columns: Array) -> Array:
    return (columns + 1j * rows) * STRIDE + (STRIDE - 1) / 2 * (1 + 1j)


def decode(cells: Array, threshold: float) -> Detections:
    """Read (15, rows, columns) outputs: logit, the box's centre and log sides, then five points in face sizes."""
    min_logit = math.log(threshold / (1 - threshold))
    chosen = (cells[0] > min_logit).ravel().nonzero()[0]
    count = len(chosen)
    found = Detections(
        np.empty((count, 4), np.float32), np.empty((count, 5), np.complex64), np.empty(count, np.float32)
    )
    _decode(cells, chosen, *found)
    return found


@lean_kernel
def _decode(cells: Array, chosen: Array, boxes: Array, points: Array, scores: Array) -> None:
    for face in range(len(chosen)):
        row, column = divmod(chosen[face], cells.shape[2])
        values = cells[:, row, column]
        x, y = column * STRIDE + (STRIDE - 1) / 2, row * STRIDE + (STRIDE - 1) / 2
        width, height = UNIT * math.exp(values[3]), UNIT * math.exp(values[4])
        size = math.sqrt(width * height)
        boxes[face, 0], boxes[face, 1] = x + size * values[1] - width / 2, y + size * values[2] - height / 2
        boxes[face, 2], boxes[face, 3] = width, height
        for point in range(5):
            points[face, point] = complex(x + size * values[5 + 2 * point], y + size * values[6 + 2 * point])
        scores[face] = 1 / (1 + math.exp(-values[0]))
