"""Which tracks are worth cropping."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vidalign.store.arrays import Frames


@dataclass(frozen=True)
class Filters:
    min_duration: float | None = None  # seconds
    min_face_size: float | None = None  # the track's median, in pixels
    min_confidence: float | None = None  # the track's mean
    max_yaw: float | None = None  # degrees either way, in any frame
    max_faces_in_view: int | None = None  # in any frame of the track
    max_missing: float | None = None  # the share of its frames in which the face was not seen

    def rejection(self, track: dict[str, Any], frames: Frames) -> str | None:
        """Every reason to leave this row of `tracks` out, or None."""
        span = frames[track["first_frame"] : track["last_frame"] + 1]
        values = {
            "min_duration": span.duration.sum(),
            "min_face_size": track["median_face_size"],
            "min_confidence": track["mean_confidence"],
            "max_yaw": track["max_abs_yaw"],
            "max_faces_in_view": span.faces.max(),
            "max_missing": 1 - track["frames"] * (1 - track["interpolated_share"]) / len(span),
        }
        reasons = [
            f"{name[4:]} {values[name]:.4g} is {'under' if name.startswith('min') else 'over'} {limit:g}"
            for name, limit in vars(self).items()
            if limit is not None
            and not np.isclose(values[name], limit)
            and (values[name] < limit) == name.startswith("min")
        ]
        return "; ".join(reasons) or None
