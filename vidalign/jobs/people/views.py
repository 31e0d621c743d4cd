"""Chooses the views of each track: clear ones, spread over its length, that cost little to decode."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array, Shape, to_points
from vidalign.store.arrays import Landmarks

MOST_VIEWS, SECONDS_A_VIEW = 5, 4.0
SPARE_VIEWS = 2  # decoded too, so that the blurred ones can be left out
# Past these limits, strangers come to look alike.
MIN_SIZE, MAX_YAW, MAX_PITCH, MIN_CONFIDENCE = 28.0, 55.0, 45.0, 0.5
FULL_SIZE = 80.0  # pixels of a face that fills a chip
DECODED_SHARE, MIN_DECODED = 0.15, 100  # of a video's frames, within which views past a track's first must stay
NEAR_KEYFRAME = 25  # frames


class View(NamedTuple):
    track: int
    frame: int
    shape: Shape
    clarity: float
    is_covered: bool  # by a mask, say, or dark glasses
    keyframe: int  # from which it is decoded

    @property
    def worth(self) -> float:
        return float(_worth(self.clarity, self.frame - self.keyframe))


def views_wanted(track: dict[str, Any]) -> int:
    seconds = track["end_time"] - track["start_time"]
    return 1 if seconds < 1 else min(MOST_VIEWS, 2 + int(seconds / SECONDS_A_VIEW))


def clarity_of(faces: Landmarks) -> Array:
    """From 0, too unclear to use, to 1. What a result does not know counts as good."""
    size = np.sqrt(faces.box[:, 2] * faces.box[:, 3])
    yaw, pitch = np.abs(np.nan_to_num(faces.yaw)), np.abs(np.nan_to_num(faces.pitch))
    mouth, left_eye, right_eye = (
        np.nan_to_num(part, nan=1) for part in (faces.mouth_visible, faces.left_eye_visible, faces.right_eye_visible)
    )
    eyes = np.maximum(left_eye, right_eye)
    is_usable = (
        (faces.source != "interpolated")
        & (faces.confidence >= MIN_CONFIDENCE)
        & (size >= MIN_SIZE)
        & (yaw <= MAX_YAW)
        & (pitch <= MAX_PITCH)
        & (np.maximum(mouth, eyes) >= 0.5)
    )
    pose = (np.cos(np.radians(yaw)) * np.cos(np.radians(pitch))) ** 2
    in_view = (0.2 + 0.8 * mouth) * (0.2 + 0.4 * (left_eye + right_eye))
    return np.where(is_usable, faces.confidence * np.minimum(1, size / FULL_SIZE) * pose * in_view, 0)


class ViewChooser:
    """Keeps the best view of each equal stretch of each track, as a video's rows go by."""

    def __init__(self, tracks: list[dict[str, Any]], keyframes: Array) -> None:
        self._tracks, self._keyframes = {track["track"]: track for track in tracks}, keyframes
        self._best: dict[int, dict[int, View]] = defaultdict(dict)  # by track and stretch

    def add(self, faces: Landmarks) -> None:
        clarity = clarity_of(faces)
        keyframes = self._keyframes[np.searchsorted(self._keyframes, faces.frame, "right") - 1]
        worth = _worth(clarity, faces.frame - keyframes)
        is_covered = (faces.mouth_visible < 0.5) | (np.maximum(faces.left_eye_visible, faces.right_eye_visible) < 0.5)
        for track in np.unique(faces.track[clarity > 0]).tolist():
            rows = np.flatnonzero((faces.track == track) & (clarity > 0))
            stretches = self._stretches(self._tracks[track], faces.frame[rows])
            for stretch in np.unique(stretches).tolist():
                row = rows[np.where(stretches == stretch, worth[rows], 0).argmax()]
                shape = to_points(faces.points[row].copy())
                view = View(
                    track, int(faces.frame[row]), shape, float(clarity[row]), is_covered[row], int(keyframes[row])
                )
                if view.worth > self._best[track].setdefault(stretch, view).worth:
                    self._best[track][stretch] = view

    def chosen(self, frames: int) -> list[View]:
        """Each track's best view, and others while decoding stays a small share of so many frames. In order."""
        ranked = [sorted(views.values(), key=lambda view: -view.worth) for views in self._best.values()]
        others = sorted((view for views in ranked for view in views[1:]), key=lambda view: view.frame - view.keyframe)
        budget = max(MIN_DECODED, DECODED_SHARE * frames)
        decoded: dict[int, int] = defaultdict(int)  # frames, from each keyframe
        chosen = []
        for number, view in enumerate([views[0] for views in ranked] + others):
            cost = max(0, view.frame - view.keyframe + 1 - decoded[view.keyframe])
            if number < len(ranked) or cost <= max(0, budget):
                chosen.append(view)
                decoded[view.keyframe] += cost
                budget -= cost
        return sorted(chosen, key=lambda view: (view.frame, view.track))

    @staticmethod
    def _stretches(track: dict[str, Any], frames: Array) -> Array:
        length = track["last_frame"] + 1 - track["first_frame"]
        return (frames - track["first_frame"]) * (views_wanted(track) + SPARE_VIEWS) // length


def _worth(clarity: Array | float, frames_past_keyframe: Array | int) -> Any:
    """However far it lies from a keyframe, a view beats one that is half as clear."""
    return clarity * (1 + 1 / (1 + frames_past_keyframe / NEAR_KEYFRAME)) / 2
