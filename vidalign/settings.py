"""What a user can choose about tracking, and the limits that they cannot."""

import math
import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from vidalign.arguments import check_fields
from vidalign.errors import UsageError

MOST_PIXELS = 2**26  # in a frame: twice 8K
MOST_PHOTO_PIXELS = 2**28
MOST_FACES = 256  # in a frame
LEAST_MIN_FACE = 16
LEAST_RATE, MOST_RATE = 1e-5, 1e5  # frames a second


class BuiltIn(StrEnum):
    """A built-in model. It is a name and no path, since each machine of a cluster has its own copy."""

    RESEARCH = "research"
    OPEN = "open"


def chosen_model(choice: str | os.PathLike[str] | None) -> Path | BuiltIn:
    """A folder, or if there is none of that name, a built-in model. Choosing again, from elsewhere, changes nothing."""
    if choice is None or isinstance(choice, BuiltIn):
        return choice or BuiltIn.RESEARCH
    path = Path(choice)
    if str(path) in list(BuiltIn) and not path.is_dir():
        return BuiltIn(str(path))
    return path.absolute()


@dataclass(frozen=True)
class Settings:
    refine: bool = False
    smooth: bool = True
    min_face: float | None = None  # pixels; by default the larger of 32 and 1/30 of the shorter side
    max_faces: int | None = None  # keeps running tracks, then the largest faces
    model: Path | str | None = None  # a model folder, or if there is none of that name, "research" (default) or "open"
    detector: Path | None = None  # a YuNet ONNX file; by default the model's own
    segment_seconds: float = 240.0  # a longer video is tracked in segments of about this length, side by side
    start: float = 0.0  # seconds from the first frame
    end: float | None = None  # likewise, and excluded
    fps: float | None = None  # track only the frame that is on screen at each tick of this rate
    keyframes: bool = False  # track only the keyframes
    sequences: float | None = None  # take a folder of numbered pictures as a video of this rate

    def __post_init__(self) -> None:
        check_fields(self)
        if self.min_face is not None and not LEAST_MIN_FACE <= self.min_face < math.inf:
            raise UsageError(f"--min-face must be at least {LEAST_MIN_FACE} pixels, not {self.min_face:g}")
        if self.max_faces is not None and not 1 <= self.max_faces <= MOST_FACES:
            raise UsageError(f"--max-faces must be from 1 to {MOST_FACES}, not {self.max_faces}")
        if not 1 <= self.segment_seconds < math.inf:
            raise UsageError(f"--segment-seconds must be at least 1, not {self.segment_seconds:g}")
        self._check_choice_of_frames()
        # Workers may run in another folder.
        if self.model is not None:
            object.__setattr__(self, "model", chosen_model(self.model))
        if self.detector is not None:
            object.__setattr__(self, "detector", Path(self.detector).absolute())

    @property
    def model_is_built_in(self) -> bool:
        return isinstance(chosen_model(self.model), BuiltIn)

    def _check_choice_of_frames(self) -> None:
        if not 0 <= self.start < math.inf:
            raise UsageError(f"--start must be 0 or more seconds, not {self.start:g}")
        if self.end is not None and not self.start < self.end < math.inf:
            raise UsageError(f"--end must be a time after the start, {self.start:g} s, not {self.end:g} s")
        for option, rate in (("--fps", self.fps), ("--sequences", self.sequences)):
            if rate is not None and not LEAST_RATE <= rate <= MOST_RATE:
                raise UsageError(
                    f"{option} must be from {LEAST_RATE:.5f} to {MOST_RATE:,.0f} frames a second, not {rate:g}"
                )
        if self.keyframes and self.fps is not None:
            raise UsageError("give --fps or --keyframes, not both")


def smallest_face(min_face: float | None, width: float, height: float) -> float:
    return min_face or max(32.0, min(width, height) / 30)
