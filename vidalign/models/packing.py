"""A model's parts as `.npz` files of plain arrays, and back. Kernels check no bounds, so reading does."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from vidalign.align.appearance import GRID, Appearance
from vidalign.align.cascade import Cascade
from vidalign.align.forests import LEAVES, Forests
from vidalign.align.planes import GABOR_PLANES, PLANES
from vidalign.arrays import Array
from vidalign.detect.entry import FEATURES
from vidalign.refine.ensemble import FusionAxes, Regressors
from vidalign.refine.hog import LENGTH

RUNS = ("early", "late", "judge")
LINE = 64  # bytes


def pack(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


class Unpacker:
    """Gives arrays of a stated type and shape. A letter in a shape is any size, but the same one each time."""

    def __init__(self, data: bytes) -> None:
        self._arrays = np.load(io.BytesIO(data), allow_pickle=False)
        self._sizes: dict[str, int] = {}

    def __call__(self, name: str, kind: type, *shape: int | str) -> Array:
        array = self._arrays[name]
        sizes = zip(shape, array.shape, strict=True)
        wanted = tuple(self._sizes.setdefault(size, real) if isinstance(size, str) else size for size, real in sizes)
        if array.shape != wanted or not array.size or (array.dtype.kind in "fc" and not np.isfinite(array).all()):
            raise ValueError(f"{name} has the wrong size, or is not finite")
        return np.ascontiguousarray(array, kind)


def pack_aligner(cascade: Cascade, entry: Array, appearance: Appearance) -> bytes:
    arrays = {name: part for name, part in cascade._asdict().items() if name not in RUNS}
    arrays |= {f"{run}.{name}": array for run in RUNS for name, array in getattr(cascade, run)._asdict().items()}
    return pack(arrays | {"entry": entry, "appearance.centre": appearance.centre, "appearance.axes": appearance.axes})


def unpack_aligner(data: bytes, points: int) -> tuple[Cascade, Array, Appearance]:
    take = Unpacker(data)
    early, late, judge = _in_one_block(
        [_forests(take, run, points, 2 if run == "judge" else 2 * points) for run in RUNS]
    )
    cascade = Cascade(
        take("mean", np.complex64, points),
        take("reference", np.complex64, points),
        take("pool", np.complex64, "pool", points),
        early,
        late,
        judge,
        take("judge_bias", np.float32, 2),
    )
    cells = PLANES * GRID * GRID
    appearance = Appearance(
        take("appearance.centre", np.float32, cells), take("appearance.axes", np.float32, cells, "a")
    )
    return cascade, take("entry", np.complex64, FEATURES, points), appearance


def _in_one_block(runs: list[Forests]) -> list[Forests]:
    """Copies that start on cache lines, so that a leaf is one line, in a block large enough to get huge pages."""
    block = np.empty(sum(array.nbytes + LINE for forests in runs for array in forests) + LINE, np.uint8)
    at = 0

    def moved(array: Array) -> Array:
        nonlocal at
        start = at + -(block.ctypes.data + at) % LINE
        at = start + array.nbytes
        copy = block[start:at].view(array.dtype).reshape(array.shape)
        copy[:] = array
        return copy

    return [Forests(*map(moved, forests)) for forests in runs]


def _forests(take: Unpacker, run: str, points: int, outputs: int) -> Forests:
    stages, pixels, trees, components = (run + size for size in "sptc")
    forests = Forests(
        take(f"{run}.anchors", np.uint16, stages, pixels),
        take(f"{run}.offsets", np.complex64, stages, pixels),
        take(f"{run}.channels", np.uint8, stages, pixels),
        take(f"{run}.splits", np.int16, stages, trees, LEAVES, 4),
        take(f"{run}.leaves", np.int8, stages, trees, LEAVES, components),
        take(f"{run}.basis", np.float32, stages, components, outputs),
    )
    sampled = forests.splits.view(np.uint16)[..., :2].max()
    if forests.anchors.max() >= points or forests.channels.max() >= GABOR_PLANES or sampled >= forests.anchors.shape[1]:
        raise ValueError(f"an index in {run} is out of range")
    return forests


def pack_ensemble(regressors: Regressors, axes: FusionAxes) -> bytes:
    halved = {"weights": regressors.weights.astype(np.float16), "hog_axes": axes.hog_axes.astype(np.float16)}
    return pack(regressors._asdict() | axes._asdict() | halved)


def unpack_ensemble(data: bytes, points: int) -> tuple[Regressors, FusionAxes]:
    take, real = Unpacker(data), np.float32
    regressors = Regressors(
        take("cells", real, "stages"),
        take("weights", real, "cascades", "stages", points * LENGTH, "rank"),
        take("bias", real, "cascades", "stages", "rank"),
        take("bases", real, "cascades", "stages", "rank", 2 * points),
        take("trust", real, 1),
    )
    axes = FusionAxes(
        take("mean", np.complex64, points),
        take("shape_axes", real, 2 * points, "n"),
        take("residual_axes", real, 2 * points, "m"),
        take("hog_axes", real, points * LENGTH, "k"),
    )
    return regressors, axes
