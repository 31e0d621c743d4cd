"""Cuts a face out as an embedder takes it, and embeds it."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from vidalign.detect.runtime import one_thread_session
from vidalign.errors import UsageError
from vidalign.geometry.arrays import Array, Shape, similarity
from vidalign.geometry.frame import stretched
from vidalign.geometry.markup import ARCFACE, five_points
from vidalign.jobs.people.embedder import Embedder
from vidalign.media.colour import Picture, scaling

SIDE = 112
FEATURES = np.s_[36:104, 24:88]  # the part of a chip from the brows to the lips


def chip_of(picture: Picture, shape: Shape) -> Array:
    """(112, 112, 3) BGR on ArcFace's template, from iBUG's points in output coordinates."""
    stretch = picture.geometry.stretch
    (turn,), (shift,) = similarity(five_points(stretched(shape, *stretch)), ARCFACE)
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return picture.warp(matrix @ scaling(*stretch), SIDE)


def sharpness(chip: Array) -> float:
    """Fine detail as a share of all contrast, so that light does not count. Smoothing first keeps noise out."""
    grey = cv2.GaussianBlur(cv2.cvtColor(chip, cv2.COLOR_BGR2GRAY).astype(np.float32), (0, 0), 1.0)
    return float(cv2.Laplacian(grey, cv2.CV_32F)[FEATURES].std() / (grey[FEATURES].std() + 1))


def embed(embedder: Embedder, chip: Array) -> Array:
    """A unit vector of float32."""
    rgb = chip[None, ..., ::-1].transpose(0, 3, 1, 2).astype(np.float32, order="C")
    try:
        session = _session(embedder)
        embedding = np.asarray(session.run(None, {session.get_inputs()[0].name: rgb})[0], np.float32).ravel()
    except Exception as error:  # ONNX Runtime's errors have no base of their own.
        raise _unfit(embedder, " ".join(str(error).split())[:200]) from error
    length = np.linalg.norm(embedding)
    if not 2 <= len(embedding) <= 4096 or not 0 < length < np.inf:
        raise _unfit(embedder, f"it gives {len(embedding):,} numbers, whose length is {length:g}")
    return embedding / length


@lru_cache(maxsize=1)
def _session(embedder: Embedder) -> Any:
    return one_thread_session(embedder.path.read_bytes())


def _unfit(embedder: Embedder, cause: str) -> UsageError:
    wanted = f"an ONNX network from 1 x 3 x {SIDE} x {SIDE} RGB, 0 to 255, to an embedding"
    return UsageError(f"--embedder {embedder.path}: must be {wanted} ({cause})")
