"""Which frames and stretches are worth cropping."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidalign.arguments import check_fields
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array

# Seconds for which a filter may fail inside a stretch that is kept.
LONGEST_DIP, LONGEST_COVER, LONGEST_PAUSE = 0.4, 0.2, 1.0
CLOSE = 1e-5  # a value this near a limit meets it


@dataclass(frozen=True)
class Filters:
    min_duration: float | None = None  # seconds of a stretch
    min_face_size: float | None = None  # pixels, in each frame
    min_confidence: float | None = None  # in each frame
    max_yaw: float | None = None  # degrees either way, in each frame
    max_faces_in_view: int | None = None  # in each frame
    max_missing: float | None = None  # the share of a stretch's frames in which the face was not seen
    max_duration: float | None = None  # seconds; a longer stretch is cut at a pause
    mouth_visible: bool = False  # keep the frames in which the mouth is in view
    speaking: bool = False  # and those in which the face speaks
    one_speaker: bool = False  # and those in which no other face does

    def __post_init__(self) -> None:
        check_fields(self)
        for name, limit in vars(self).items():
            if limit is not None and not limit >= 0:
                raise UsageError(f"{name} must be 0 or more, not {limit}")
        if self.max_duration is not None and self.max_duration < max(0.1, self.min_duration or 0):
            raise UsageError(f"--max-duration must be at least 0.1 s and --min-duration, not {self.max_duration:g}")


class TrackFrames(NamedTuple):
    """Every frame from a track's first row to its last. Where it has no row, its own values are NaN."""

    durations: Array
    faces_in_view: Array
    speakers: Array  # the faces that speak, this one included
    seen: Array  # it has a row that is not interpolated
    confidence: Array
    size: Array
    yaw: Array
    mouth_open: Array
    mouth_visible: Array
    speaking: Array


class FrameTest(NamedTuple):
    cause: str  # what the summary counts the lost seconds under
    fails: Array  # for each frame
    longest_dip: float = LONGEST_DIP
    values: Array | None = None  # with a limit, for saying how far off they are
    limit: float = 0.0

    def reason(self, frames: slice) -> str:
        if self.values is None:
            return self.cause
        failing = self.values[frames][self.fails[frames]]
        worst = failing[np.abs(failing - self.limit).argmax()]
        return off_limit(self.cause, worst, self.limit)


def off_limit(cause: str, value: float, limit: float) -> str:
    return f"{cause} {value:.4g} is {'under' if value < limit else 'over'} {limit:g}"


def frame_tests(filters: Filters, track: TrackFrames, has_sound: bool) -> list[FrameTest]:
    """Empty if no filter judges frames. A frame that fails several counts under the first."""
    has_row, tests = ~np.isnan(track.confidence), []
    if filters.speaking and not has_sound:
        tests.append(FrameTest("no sound", np.ones(len(has_row), bool)))
    for cause, values, least in (
        ("face_size", track.size, filters.min_face_size),
        ("confidence", track.confidence, filters.min_confidence),
    ):
        if least is not None:
            tests.append(FrameTest(cause, values < least - CLOSE, LONGEST_DIP, values, least))
    for cause, values, most in (
        ("yaw", np.abs(track.yaw), filters.max_yaw),
        ("faces_in_view", track.faces_in_view, filters.max_faces_in_view),
    ):
        if most is not None:
            tests.append(FrameTest(cause, values > most + CLOSE, LONGEST_DIP, values, most))
    if filters.mouth_visible or filters.speaking:
        is_hidden = (track.mouth_visible < 0.5) | (has_row & ~track.seen)
        tests.append(FrameTest("mouth hidden", is_hidden, LONGEST_COVER))
        tests.append(_unless_known("mouth_visible", track.mouth_visible, has_row))
    if filters.speaking and has_sound:
        tests.append(_unless_known("speaking", track.speaking, has_row))
        tests.append(FrameTest("not speaking", ~(track.speaking > 0.5), LONGEST_PAUSE))
    if filters.one_speaker:
        tests.append(FrameTest("another face speaks", track.speakers > (track.speaking > 0.5)))
    if tests:
        tests.insert(0, FrameTest("face not seen", ~has_row))
    return tests


def _unless_known(column: str, values: Array, has_row: Array) -> FrameTest:
    """As in a video of too few frames a second, or whose sound cannot be decoded."""
    return FrameTest(f"{column} unknown", has_row & np.isnan(values).all())
