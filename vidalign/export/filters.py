"""Which tracks are worth cropping."""

import math
from dataclasses import dataclass
from typing import Any

from vidalign.arguments import check_fields
from vidalign.errors import UsageError
from vidalign.export.input import ExportInput


@dataclass(frozen=True)
class Filters:
    min_duration: float | None = None  # seconds
    min_face_size: float | None = None  # the track's median, in pixels
    min_confidence: float | None = None  # the track's mean
    max_yaw: float | None = None  # degrees either way, in any frame
    max_faces_in_view: int | None = None  # in any frame of the track
    max_missing: float | None = None  # the share of its frames in which the face was not seen

    def __post_init__(self) -> None:
        check_fields(self)
        for name, limit in vars(self).items():
            if limit is not None and not limit >= 0:
                raise UsageError(f"{name} must be 0 or more, not {limit}")

    def rejection(self, track: dict[str, Any], video: ExportInput) -> str | None:
        """Every reason to leave this row of `tracks` out, or None."""
        span = slice(video.frames.rows_of(track["first_frame"]), video.frames.rows_of(track["last_frame"]) + 1)
        faces_in_view = video.frames.faces[span]
        values = {
            "min_duration": video.timeline.fresh_durations[span].sum(),
            "min_face_size": track["median_face_size"],
            "min_confidence": track["mean_confidence"],
            "max_yaw": track["max_abs_yaw"],
            "max_faces_in_view": faces_in_view.max(),
            "max_missing": 1 - track["frames"] * (1 - track["interpolated_share"]) / len(faces_in_view),
        }
        reasons = []
        for name, limit in vars(self).items():
            bound, _, quantity = name.partition("_")
            if limit is None or math.isclose(values[name], limit, rel_tol=1e-5, abs_tol=1e-8):
                continue
            if (values[name] < limit) == (bound == "min"):
                reasons.append(f"{quantity} {values[name]:.4g} is {'under' if bound == 'min' else 'over'} {limit:g}")
        return "; ".join(reasons) or None
