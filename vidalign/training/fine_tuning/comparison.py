"""The errors before and after fine-tuning, each on a face whose video the correction did not learn from."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array

FOLDS = 5
LEAST_GAIN = 0.05  # percent of the face's size; no one would see less
MOST_ERROR = 8.0  # in the same unit; on full profiles, labelled by other rules than its own, a model stays near 5


class Comparison(NamedTuple):
    videos: Array  # of each face; or its photo
    before: Array  # percent of the face's size
    after: Array

    @property
    def is_far_off(self) -> bool:
        return bool(self.after.mean() > MOST_ERROR)

    @property
    def is_better(self) -> bool:
        """By more than chance would give, and enough to be seen."""
        gains = self.before - self.after
        return bool(gains.mean() > max(LEAST_GAIN, 2 * gains.std() / np.sqrt(len(gains))))

    def of_video(self, video: str) -> "Comparison":
        return Comparison(*(column[self.videos == video] for column in self))


def folds_by_video(videos: list[str]) -> Array:
    """Each face's fold. A video lies in one, and the folds are as even as that allows."""
    sizes, fold_of = [0] * FOLDS, {}
    for video, faces in Counter(videos).most_common():
        fold_of[video] = sizes.index(min(sizes))
        sizes[fold_of[video]] += faces
    return np.array([fold_of[video] for video in videos])
