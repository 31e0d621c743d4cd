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
    """The defaults were fitted to the research model of 0.2, for models that have no weights of their own.

    They rely less on the detector than those of the built-in models, so they also serve `--detector`.
    """

    # That a track is a face.
    face: Weights = Weights(
        {"bias": -1.72, "detector": 1.3, "forests": 0.97, "dark": 0.51, "drawn": -4.88, "turned_alone": -2.43}
    )
    # That two tracklets are one face.
    link: Weights = Weights(
        {
            "bias": -0.81,
            "tones": 2.89,
            "pattern": 6.08,
            "steadiness": -1.9,
            "spread": -0.11,
            "distance": -1.49,
            "far_distance": -0.86,
            "growth": -0.89,
            "left_the_frame": 0.0,
            "emerges": 3.87,
            "next_frame": 2.99,
            "far": -2.08,
        }
    )


def unpack_tracker(data: bytes) -> TrackerWeights:
    stored = json.loads(data)
    face, link = ({cue: float(weight) for cue, weight in dict(stored[name]).items()} for name in ("face", "link"))
    return TrackerWeights(Weights(face), Weights(link))
