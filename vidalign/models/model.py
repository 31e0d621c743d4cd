"""A model in memory."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np

from vidalign.align.aligner import Aligner
from vidalign.align.appearance import Appearance
from vidalign.align.cascade import Cascade
from vidalign.detect.detections import Detector
from vidalign.detect.network import Network, Scanner
from vidalign.detect.yunet import YuNet
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Shapes
from vidalign.geometry.markup import Markup
from vidalign.models.correction import Correction, unpack_correction
from vidalign.models.folder import (
    ALIGNER,
    CORRECTION,
    DETECTOR,
    ENSEMBLE,
    FUSION,
    HEAD_POSE,
    SCANNER,
    TRACKER,
    ModelFolder,
)
from vidalign.models.packing import Unpacker, unpack_aligner, unpack_ensemble
from vidalign.models.thresholds import Thresholds
from vidalign.models.tracker import TrackerWeights, unpack_tracker
from vidalign.refine.ensemble import EmptyEnsemble, Ensemble

Part = TypeVar("Part")


@dataclass(frozen=True)
class Model:
    markup: Markup
    cascade: Cascade
    entry: Array
    appearance: Appearance
    detector: Detector
    scanner: Detector | None = None  # searches whole pictures; without one, the detector does that too
    head_pose: Array | None = None  # only iBUG shapes have one
    ensemble: Ensemble | None = None  # only when refinement was asked for
    thresholds: Thresholds = field(default_factory=Thresholds)
    tracker: TrackerWeights = field(default_factory=TrackerWeights)
    correction: Correction | None = None  # only a fine-tuned model has one
    folder: ModelFolder | None = None
    unpacked: dict[str, Any] = field(default_factory=dict)  # the parts that measures have asked for

    def part(self, file: str, unpack: Callable[[bytes], Part]) -> Part | None:
        """A measure's own file of the model's folder, which is read once. None if the model has no such file."""
        if self.folder is not None and file in self.folder.checksums and file not in self.unpacked:
            with _validating(self.folder):
                self.unpacked[file] = unpack(self.folder.read(file))
        return self.unpacked.get(file)

    def aligner(self) -> Aligner:
        return Aligner(self.cascade, self.markup)

    def corrected(self, shapes: Shapes) -> Shapes:
        """Fitted shapes as they are reported."""
        return shapes if self.correction is None else self.correction.applied(shapes)

    def uncorrected(self, shapes: Shapes) -> Shapes:
        """Reported shapes as they were fitted."""
        return shapes if self.correction is None else self.correction.undone(shapes)


def load_model(path: Path | str | None = None, detector: Path | None = None, refine: bool = False) -> Model:
    """The model in a folder, or the built-in one of that name, or the default one. The last few stay loaded."""
    folder = ModelFolder.open(path)
    model = _load(folder.path, folder.identity, refine)
    if detector is None:
        return model
    return replace(model, detector=YuNet(detector), scanner=None, tracker=TrackerWeights(link=model.tracker.link))


@lru_cache(maxsize=2)
def _load(path: Path, identity: str, refine: bool) -> Model:
    folder = ModelFolder.open(path)
    with _validating(folder):
        model = model_from_files(folder.read, folder.checksums, Markup.of(folder.markup), folder.version, refine)
        is_tuned = CORRECTION in folder.checksums
        correction = unpack_correction(folder.read(CORRECTION), folder.points) if is_tuned else None
        tracker = unpack_tracker(folder.read(TRACKER)) if TRACKER in folder.checksums else TrackerWeights()
    if refine and model.ensemble is None:
        model = replace(model, ensemble=EmptyEnsemble())
    return replace(model, thresholds=folder.thresholds, tracker=tracker, correction=correction, folder=folder)


@contextmanager
def _validating(folder: ModelFolder) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, BadZipFile) as error:
        raise UsageError(f"{folder.path}: model {folder.identity} is not valid: {error}") from error


def model_from_files(
    read: Callable[[str], bytes], listed: Container[str], markup: Markup, version: int, refine: bool
) -> Model:
    """`read` gives the bytes of a file of a model folder, by its name. Optional files are read if they are `listed`."""
    cascade, entry, appearance = unpack_aligner(read(ALIGNER), markup, version)
    head_pose = Unpacker(read(HEAD_POSE))("map", np.float32, 2 * markup.points + 1, 3) if markup.is_ibug else None
    ensemble = None
    if refine and ENSEMBLE in listed:
        ensemble = Ensemble(*unpack_ensemble(read(ENSEMBLE), markup.points), read(FUSION))
    scanner = Scanner(read(SCANNER)) if SCANNER in listed else None
    return Model(markup, cascade, entry, appearance, Network(read(DETECTOR)), scanner, head_pose, ensemble)
