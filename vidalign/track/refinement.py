"""Refines observations with the ensemble, which is quick only in batches."""

from vidalign.align.aligner import Aligner
from vidalign.frame import Frame
from vidalign.refine.ensemble import BATCH, Ensemble, Patch
from vidalign.track.tracks import Observation


class RefinementQueue:
    """Without an ensemble it does nothing."""

    def __init__(self, ensemble: Ensemble | None, aligner: Aligner) -> None:
        self._ensemble = ensemble
        self._aligner = aligner
        self._observations: list[Observation] = []
        self._patches: list[Patch] = []

    def add(self, observation: Observation, frame: Frame) -> None:
        if self._ensemble is not None:
            self._observations.append(observation)
            self._patches.append(Patch.of(self._aligner, frame, observation.fit.shape))
            if len(self._patches) >= BATCH:
                self.flush()

    def flush(self) -> None:
        """Give every waiting observation its `refined` shape."""
        if self._ensemble is not None and self._patches:
            for observation, shape in zip(self._observations, self._ensemble.refine(self._patches), strict=True):
                observation.refined = shape
            self._observations, self._patches = [], []
