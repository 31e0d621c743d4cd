"""Cuts the close-ups of faces while their frames are at hand, and has the measures' networks read them in batches."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from vidalign.align.tile import warp, warp_room
from vidalign.detect.runtime import one_thread_session
from vidalign.geometry.arrays import Array, Shape
from vidalign.geometry.frame import Frame
from vidalign.measures import PICTURE_MEASURES, READINGS, UNREAD
from vidalign.measures.close_ups import MILLIMETRE, CloseUp
from vidalign.measures.declaration import PictureMeasure
from vidalign.models.model import Model

BATCH = 32


class CloseUpCutter:
    """Holds the close-ups of up to `BATCH` faces."""

    def __init__(self, close_ups: Sequence[CloseUp]) -> None:
        self._pictures = {one: np.empty((BATCH, one.height, one.width), np.uint8) for one in close_ups}
        self._rooms = [warp_room(one.width) for one in close_ups]
        self._poses = np.array([MILLIMETRE, *(one.centre for one in close_ups)], np.complex64)
        self.shapes: list[Shape] = []

    def add(self, frame: Frame, shape: Shape) -> None:
        millimetre, *centres = self._poses.dot(shape).tolist()
        row, to_stored = len(self.shapes), frame.geometry.to_stored
        for (close_up, pictures), centre, room in zip(self._pictures.items(), centres, self._rooms, strict=True):
            warp(frame.luma, to_stored, millimetre * close_up.step, centre, pictures[row], room)
        self.shapes.append(shape)

    def network_inputs(self, close_ups: Sequence[CloseUp]) -> tuple[Array, Array]:
        """Pictures and forms, with a row for each face in the first close-up, then for each in the next."""
        shapes = np.array(self.shapes)
        inputs = (one.network_inputs(self._pictures[one][: len(shapes)], shapes) for one in close_ups)
        pictures, forms = map(np.concatenate, zip(*inputs, strict=True))
        return pictures[:, None], forms


class PictureReader:
    """Each thread needs its own."""

    def __init__(self, model: Model) -> None:
        possible = [measure for measure in PICTURE_MEASURES if measure.is_possible(model)]
        self._networks = [(measure, model.part(measure.part, partial(_network, measure))) for measure in possible]
        self._cutter = CloseUpCutter([close_up for measure in possible for close_up in measure.close_ups])
        self._count = 0
        self._read: list[Array] = []

    def add(self, frame: Frame, shape: Shape) -> None:
        self._count += 1
        if self._networks:
            self._cutter.add(frame, shape)
        if self._count == BATCH:
            self._run()

    def take(self) -> Array:
        """The readings of the faces that were added since the last call, a row each. NaN where the model has none."""
        self._run()
        read, self._read = self._read, []
        return np.concatenate(read)

    def _run(self) -> None:
        readings = np.tile(UNREAD, (self._count, 1))
        for measure, network in self._networks if self._count else ():
            outputs = _outputs(network, *self._cutter.network_inputs(measure.close_ups))
            readings[:, READINGS[measure.name]] = np.hstack(np.split(outputs, len(measure.close_ups)))
        self._read.append(readings)
        self._count, self._cutter.shapes = 0, []


def _outputs(network: Any, pictures: Array, forms: Array) -> Array:
    return network.run(None, {"pictures": pictures, "forms": forms})[0]


def _network(measure: PictureMeasure, onnx: bytes) -> Any:
    close_up = measure.close_ups[0]
    picture, form = (
        np.zeros((1, 1, close_up.height, close_up.width), np.uint8),
        np.zeros((1, 2 * len(MILLIMETRE)), np.float32),
    )
    try:
        network = one_thread_session(onnx)
        is_right = _outputs(network, picture, form).shape == (1, measure.outputs)
    except Exception as error:  # ONNX Runtime's errors have no base of their own.
        raise ValueError(f"{measure.part} does not run: {error}") from error
    if not is_right:
        raise ValueError(f"{measure.part} does not give {measure.outputs} numbers")
    return network
