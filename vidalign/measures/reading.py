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

BATCH = 64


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


class _NetworkQueue:
    """The faces that wait for one measure's network, and its outputs for the others."""

    def __init__(self, measure: PictureMeasure, model: Model) -> None:
        self.measure, self._network = measure, model.part(measure.part, partial(_network, measure))
        self._cutter = CloseUpCutter(measure.close_ups)
        self._rows: list[int] = []
        self._outputs: list[Array] = []

    def add(self, row: int, frame: Frame, shape: Shape) -> None:
        self._rows.append(row)
        self._cutter.add(frame, shape)
        if len(self._cutter.shapes) == BATCH:
            self._run()

    def empty_into(self, readings: Array) -> None:
        if self._cutter.shapes:
            self._run()
        if self._rows:
            readings[self._rows, READINGS[self.measure.name]] = np.concatenate(self._outputs)
        self._rows, self._outputs = [], []

    def _run(self) -> None:
        close_ups = self.measure.close_ups
        outputs = _outputs(self._network, *self._cutter.network_inputs(close_ups))
        self._outputs.append(np.hstack(np.split(outputs, len(close_ups))))
        self._cutter.shapes = []


class PictureReader:
    """Each thread needs its own."""

    def __init__(self, model: Model) -> None:
        self._queues = [_NetworkQueue(measure, model) for measure in PICTURE_MEASURES if measure.is_possible(model)]
        self._count = 0

    def add(self, frame: Frame, shape: Shape, is_between_anchors: bool = False) -> None:
        for queue in self._queues:
            if not (is_between_anchors and queue.measure.is_slow):
                queue.add(self._count, frame, shape)
        self._count += 1

    def take(self) -> Array:
        """The readings of the faces that were added since the last call, a row each. NaN where nothing was read."""
        readings, self._count = np.tile(UNREAD, (self._count, 1)), 0
        for queue in self._queues:
            queue.empty_into(readings)
        return readings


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
