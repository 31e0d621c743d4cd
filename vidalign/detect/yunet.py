"""A YuNet ONNX file as the detector."""

from pathlib import Path

import cv2
import numpy as np

from vidalign.arrays import Grey, to_points
from vidalign.detect.detections import SAME_FACE, Detections, merge
from vidalign.errors import UsageError
from vidalign.frame import Frame

# Pixels that the smallest wanted face is scaled to. YuNet finds plain faces at 20, but masks and profiles only from 40.
SMALLEST = 36
LARGEST = 256  # past this YuNet misses faces, so larger ones are sought in a smaller picture
# YuNet's scores run high. Raised to this power they mean about what ours do: its 0.66 is our 0.5.
SCORE_POWER = 1.67
LOG_ERRORS_ONLY = 2
MIN_MEAN_LUMA, MAX_GAIN = 80, 4  # a darker picture is brightened, by at most this factor


class YuNet:
    def __init__(self, path: Path) -> None:
        # It warns of a harmless target setting. OpenCV 4.10 has this function at its top level.
        getattr(cv2.utils, "logging", cv2).setLogLevel(LOG_ERRORS_ONLY)
        try:
            self._network = cv2.FaceDetectorYN.create(
                "onnx", np.fromfile(path, np.uint8), np.zeros(0, np.uint8), (64, 64)
            )
            self._network.setNMSThreshold(SAME_FACE)
            self.scan(np.zeros((64, 64), np.uint8), 0.5)
        except (OSError, cv2.error) as error:
            unknown = f"not a YuNet model in an ONNX form that OpenCV {cv2.__version__} reads"
            reason = error.strerror if isinstance(error, OSError) else unknown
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
        scale = SMALLEST / smallest
        parts = []
        while True:
            image = frame.upright(scale)
            image = cv2.convertScaleAbs(image, alpha=np.clip(MIN_MEAN_LUMA / (image.mean() + 1), 1, MAX_GAIN))
            found = self.scan(image, threshold ** (1 / SCORE_POWER))
            found = found._replace(scores=found.scores**SCORE_POWER)
            parts.append(found.resized(frame.geometry.width / image.shape[1], frame.geometry.height / image.shape[0]))
            if min(image.shape) <= LARGEST or largest * scale <= LARGEST:
                return merge(parts)
            scale /= 4
