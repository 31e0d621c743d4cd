"""What is quick only for many sightings at once: reading their close-ups, and refining them with the ensemble."""

from vidalign.align.aligner import Aligner
from vidalign.geometry.frame import Frame
from vidalign.measures.reading import PictureReader
from vidalign.models.model import Model
from vidalign.refine.ensemble import BATCH, Patch
from vidalign.track.tracklets import Sighting


class SightingQueue:
    def __init__(self, model: Model, aligner: Aligner, smooth: bool) -> None:
        self._ensemble, self._aligner, self._reader = model.ensemble, aligner, PictureReader(model)
        self._smooth = smooth
        self._unread: list[Sighting] = []
        self._unrefined: list[tuple[Sighting, Patch]] = []

    def add(self, sighting: Sighting, frame: Frame, is_anchor: bool) -> None:
        if not sighting.is_blend:
            self._unread.append(sighting)
            self._reader.add(frame, sighting.fit.shape, is_between_anchors=self._smooth and not is_anchor)
        if self._ensemble is not None:
            self._unrefined.append((sighting, Patch.of(self._aligner, frame, sighting.fit.shape)))
            if len(self._unrefined) >= BATCH:
                self._refine()

    def flush(self) -> None:
        """Give every waiting sighting its `readings` and its `refined` shape."""
        for sighting, readings in zip(self._unread, self._reader.take(), strict=True):
            sighting.readings = readings
        self._unread = []
        self._refine()

    def _refine(self) -> None:
        if self._ensemble is not None and self._unrefined:
            sightings, patches = zip(*self._unrefined, strict=True)
            for sighting, shape in zip(sightings, self._ensemble.refine(list(patches)), strict=True):
                sighting.refined = shape
            self._unrefined = []
