"""What an export of pre-labels must still tell after a labelling tool has dropped every field that it does not know."""

import re
import zlib

import numpy as np
from numpy.typing import ArrayLike

from vidalign import __version__
from vidalign.models.terms import Terms

IMAGES = "images/default"
ANNOTATIONS = "annotations/person_keypoints_default.json"
LABEL = "face"
DECIMALS = 2  # of a coordinate, which is all that CVAT keeps
FRAME_NAME = re.compile(r"(.*?)[_-]?frame[_-]?[0-9]+\.\w+", re.IGNORECASE | re.DOTALL)
OWN_FRAME_NAME = re.compile(r"_frame_[0-9]{6,}\.jpg$")

# CVAT measures from the picture's corner, and vidalign from the centre of the first pixel.
HALF_PIXEL = 0.5
# How a stamp begins. The exports of vidalign 0.2 hold pixel centres.
CORNER_STAMP, CENTRE_STAMP = "corner-", "crc-"
NOTICE_START = "Model-labelled by vidalign"
CORNER_NOTICE = "In the keypoints, (0, 0) is the picture's corner."


def frame_name(video: str, frame: int) -> str:
    return f"{video}_frame_{frame:06}.jpg"


def video_of(picture: str) -> str | None:
    """From a name that `frame_name` gave. It is empty for CVAT's own, such as `frame_000012.png`."""
    match = FRAME_NAME.fullmatch(picture)
    return match[1] if match else None


def stamp_of(keypoints: ArrayLike) -> str:
    """Stored beside a pre-label, so that a face that no one has touched can be told from a corrected one."""
    return CORNER_STAMP + keypoints_checksum(keypoints)


def keypoints_checksum(keypoints: ArrayLike) -> str:
    steps = np.rint(np.nan_to_num(np.asarray(keypoints, float)) * 10**DECIMALS) + 0.0  # Adding turns -0 into 0.
    return f"{zlib.crc32(steps.astype('<f8').tobytes()):08x}"


def notice_of(terms: Terms) -> str:
    """It heads the annotation file, and is the comment of each picture, where it outlasts that file."""
    return f"{NOTICE_START} {__version__}. {terms.sentence} {CORNER_NOTICE}"


def terms_in_notice(text: str) -> set[str]:
    """Their names, as far as they pass on to a model. There are none in any other text."""
    if not text.startswith(NOTICE_START):
        return set()
    is_research = Terms.RESEARCH.sentence.removesuffix(".") in text
    return set((Terms.RESEARCH if is_research else Terms.OPEN).names)


def with_notice(jpeg: bytes, terms: Terms) -> bytes:
    """A comment segment goes after the first segment, which JFIF keeps for itself."""
    place, text = 4 + int.from_bytes(jpeg[4:6]), notice_of(terms).encode()
    return jpeg[:place] + b"\xff\xfe" + (2 + len(text)).to_bytes(2) + text + jpeg[place:]
