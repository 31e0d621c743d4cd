"""A run of the detector's training, as a step of a pipeline."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from pipelines.models.detector.crops import Crops
from pipelines.models.detector.quantising import quantised
from vidalign.files import replacing
from vidalign.training.checkpoints import Checkpoints

Material = TypeVar("Material")
CALIBRATION_MOSAICS = 48


class DetectorRun(NamedTuple):
    steps: int
    peak_rate: float
    start: bytes | None = None  # a detector file; without one, random weights


def trained_detector(
    crops_of: Callable[[Material, np.random.Generator], Crops],
    material: Material,
    run: DetectorRun,
    checkpoints: Checkpoints,
) -> bytes:
    """The quantised network. `crops_of` may read nothing but its arguments."""
    path = checkpoints.path("detector", material, run)
    finished = path.with_suffix(".onnx")
    if not finished.exists():
        from pipelines.models.detector.streamlining import streamlined
        from pipelines.models.detector.trainer import train_detector

        rng = checkpoints.rng("detector")
        crops = crops_of(material, rng)
        network = train_detector(crops, *run, path.with_suffix(".pt"), checkpoints.seed)
        samples = list(crops.batch(CALIBRATION_MOSAICS, rng)[0][:, 0])
        with replacing(finished) as partial:
            partial.write_bytes(streamlined(quantised(network, samples)))
    return finished.read_bytes()
