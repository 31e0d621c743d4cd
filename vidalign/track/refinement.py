"""Refines sightings with the ensemble, which is quick only in batches."""

from vidalign.align.aligner import Aligner
from vidalign.geometry.frame import Frame
from vidalign.refine.ensemble import BATCH, Ensemble, Patch
from vidalign.track.tracklets import Sighting


class RefinementQueue:
    """Without an ensemble it does nothing."""

    def __init__(self, ensemble: Ensemble | None, aligner: Aligner) -> None:
        self._ensemble = ensemble
        self._aligner = aligner
        self._sightings: list[Sighting] = []
        self._patches: list[Patch] = []

    def add(self, sighting: Sighting, frame: Frame) -> None:
        if self._ensemble is not None:
            self._sightings.append(sighting)
            self._patches.append(Patch.of(self._aligner, frame, sighting.fit.shape))
            if len(self._patches) >= BATCH:
                self.flush()

    def flush(self) -> None:
        """Give every waiting sighting its `refined` shape."""
        if self._ensemble is not None and self._patches:
            for sighting, shape in zip(self._sightings, self._ensemble.refine(self._patches), strict=True):
                sighting.refined = shape
            self._sightings, self._patches = [], []
