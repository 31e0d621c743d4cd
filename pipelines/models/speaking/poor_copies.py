"""A clip as a wide shot or a bad upload would show it, so that its lips carry the tracker's real errors."""

import io
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

FACE_WIDTHS = 26, 90  # pixels
TIME_BASE = Fraction(1, 90_000)


def poor_copy(file: Path, face_width: float, rng: np.random.Generator) -> io.BytesIO:
    """Its pictures at their own times, in grey: smaller, blurred, dimmer, noisy, shaken and compressed."""
    scale = min(1.0, np.exp(rng.uniform(*np.log(FACE_WIDTHS))) / face_width)
    blur, contrast, grain, shake = rng.uniform([0.2, 0.4, 0, 0], [1.0, 1.0, 3, 0.5])
    copy, shift, speed = io.BytesIO(), np.zeros(2), np.zeros(2)
    with av.open(str(file)) as source, av.open(copy, "w", "mp4") as container:
        source.streams.video[0].codec_context.thread_count = 1
        options = {"crf": str(rng.integers(20, 31)), "preset": "veryfast", "threads": "1"}
        options["x264-params"] = "asm=0"  # Its fastest code gives other bytes from run to run.
        stream = container.add_stream("libx264", 25, options)
        assert isinstance(stream, av.VideoStream)
        for number, frame in enumerate(source.decode(video=0)):
            if not number:
                start, size = frame.time, [max(96, 2 * round(side * scale / 2)) for side in (frame.width, frame.height)]
                (stream.width, stream.height), stream.codec_context.time_base = size, TIME_BASE
            picture = cv2.resize(frame.to_ndarray(format="gray"), None, None, scale, scale, cv2.INTER_AREA)
            speed = 0.7 * speed - 0.05 * shift + rng.normal(0, shake, 2)
            shift = shift + speed
            centred = np.column_stack([np.eye(2), shift + (np.array(size) - picture.shape[::-1]) / 2])
            picture = cv2.GaussianBlur(cv2.warpAffine(picture, centred, size), (0, 0), blur)
            noisy = contrast * picture + grain * rng.standard_normal(picture.shape, np.float32)
            poor = av.VideoFrame.from_ndarray(noisy.clip(0, 255).astype(np.uint8), "gray")
            poor.pts, poor.time_base = round((frame.time - start) / TIME_BASE), TIME_BASE
            container.mux(stream.encode(poor))
        container.mux(stream.encode(None))
    copy.seek(0)
    return copy
