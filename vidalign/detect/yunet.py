"""A YuNet ONNX file as the detector."""

from pathlib import Path

import cv2
import numpy as np

from vidalign.arrays import Grey, to_points
from vidalign.detect.detections import SAME_FACE, Detections, merge
from vidalign.errors import UsageError
from vidalign.frame import Frame

SMALLEST = 20  # pixels that the smallest wanted face is scaled to
LARGEST = 256  # past this YuNet misses faces, so larger ones are sought in a smaller picture
SURE = 0.85  # YuNet's scores run high: this one is about as sure as 0.5 from our network


class YuNet:
    def __init__(self, path: Path) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns of a harmless target setting.
        try:
            self._network = cv2.FaceDetectorYN.create(
                "onnx", np.fromfile(path, np.uint8), np.zeros(0, np.uint8), (64, 64)
            )
            self._network.setNMSThreshold(SAME_FACE)
            self.scan(np.zeros((64, 64), np.uint8), 0.5)
        except (OSError, cv2.error) as error:
            reason = error.strerror if isinstance(error, OSError) else "not a YuNet model in ONNX form"
            raise UsageError(f"{path}: {reason}") from error

    def scan(self, image: Grey, threshold: float) -> Detections:
        """One pass over the picture as it is, with YuNet's own scores."""
        padded = cv2.copyMakeBorder(image, 0, -image.shape[0] % 32, 0, -image.shape[1] % 32, cv2.BORDER_CONSTANT)
        self._network.setInputSize(padded.shape[::-1])
        self._network.setScoreThreshold(threshold)
        _, rows = self._network.detect(cv2.cvtColor(padded, cv2.COLOR_GRAY2BGR))
        if rows is None:
            return Detections.none()
        return Detections(rows[:, :4], to_points(rows[:, 4:14].reshape(-1, 5, 2)), rows[:, 14])

    def detect(self, frame: Frame, smallest: float, threshold: float, largest: float = np.inf) -> Detections:
        power = np.log(0.5) / np.log(SURE)
        scale, parts = SMALLEST / smallest, []
        while True:
            image = frame.upright(scale)
            found = self.scan(image, float(threshold ** (1 / power)))
            found = found._replace(scores=(found.scores**power).astype(np.float32))
            parts.append(found.resized(frame.geometry.width / image.shape[1], frame.geometry.height / image.shape[0]))
            if min(image.shape) <= LARGEST or largest * scale <= LARGEST:
                return merge(parts)
            scale /= 4
