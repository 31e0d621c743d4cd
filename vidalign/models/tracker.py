"""The two decisions of the tracker that are fitted to a model's outputs."""

import json
from collections.abc import Mapping
from typing import NamedTuple


class Weights(NamedTuple):
    """Of a logistic regression, by the name of each cue."""

    by_cue: Mapping[str, float]

    def log_odds(self, cues: Mapping[str, float]) -> float:
        """A cue that is not given is 0."""
        return sum(weight * cues.get(name, 0.0) for name, weight in self.by_cue.items())


class TrackerWeights(NamedTuple):
    face: Weights = Weights({})  # that a track is a face
    link: Weights = Weights({})  # that two tracklets are one face


def unpack_tracker(data: bytes) -> TrackerWeights:
    stored = json.loads(data)
    face, link = ({cue: float(weight) for cue, weight in dict(stored[name]).items()} for name in ("face", "link"))
    return TrackerWeights(Weights(face), Weights(link))
