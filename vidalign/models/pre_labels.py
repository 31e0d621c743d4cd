"""What an exported frame must still tell after a labelling tool has dropped every field that it does not know."""

import re
import zlib

import numpy as np
from numpy.typing import ArrayLike

DECIMALS = 2  # of a coordinate, which is all that CVAT keeps
FRAME_NAME = re.compile(r"(.*?)[_-]?frame[_-]?[0-9]+\.\w+", re.IGNORECASE | re.DOTALL)


def frame_name(video: str, frame: int) -> str:
    return f"{video}_frame_{frame:06}.jpg"


def video_of(picture: str) -> str | None:
    """From a name that `frame_name` gave. It is empty for CVAT's own, such as `frame_000012.png`."""
    match = FRAME_NAME.fullmatch(picture)
    return match[1] if match else None


def keypoints_checksum(keypoints: ArrayLike) -> str:
    """Stored beside a pre-label, so that a face that no one has touched can be told from a corrected one."""
    steps = np.rint(np.nan_to_num(np.asarray(keypoints, float)) * 10**DECIMALS) + 0.0  # Adding turns -0 into 0.
    return f"crc-{zlib.crc32(steps.astype('<f8').tobytes()):08x}"
