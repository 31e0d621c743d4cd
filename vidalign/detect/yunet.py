"""A YuNet ONNX file as the detector."""

from pathlib import Path

import cv2
import numpy as np

from vidalign.detect.detections import SAME_FACE, Detections, PatchSize, merge
from vidalign.detect.light import brightened
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Grey, to_points
from vidalign.geometry.frame import Frame

# Pixels that the smallest wanted face is scaled to. YuNet finds plain faces at 20, but masks and profiles only from 40.
SMALLEST = 36
LARGEST = 256  # past this YuNet misses faces, so larger ones are sought in a smaller picture
# YuNet's scores, and ours that as many faces and as many other things reach. Its own stop at about 0.92.
ITS_SCORES, OUR_SCORES = (0, 0.8, 0.86, 0.92, 1), (0, 0.82, 0.9, 0.99, 1)
LOG_ERRORS_ONLY = 2


class YuNet:
    least_pixels, clear_pixels = 28.0, 28.0
    patch, wide_patch = PatchSize(96, 128, 76), PatchSize(160, 160, 90)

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

    def detect_as_is(self, image: Grey, threshold: float) -> Detections:
        found = self.scan(image, float(np.interp(threshold, OUR_SCORES, ITS_SCORES)))
        return found._replace(scores=np.interp(found.scores, ITS_SCORES, OUR_SCORES).astype(np.float32))

    def detect(self, frame: Frame, smallest: float, threshold: float, largest: float = np.inf) -> Detections:
        scale = SMALLEST / smallest
        parts = []
        while True:
            image = brightened(frame.upright(scale), frame.full_range)
            found = self.detect_as_is(image, threshold)
            parts.append(found.resized(frame.geometry.width / image.shape[1], frame.geometry.height / image.shape[0]))
            if min(image.shape) <= LARGEST or largest * scale <= LARGEST:
                return merge(parts)
            scale /= 4
