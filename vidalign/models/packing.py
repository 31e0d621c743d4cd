"""A model's parts as `.npz` files of plain arrays, and back. Kernels check no bounds, so reading does."""

import io
from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from vidalign.align.appearance import GRID, Appearance
from vidalign.align.cascade import Cascade
from vidalign.align.forests import LEAVES, Classifier, Forests
from vidalign.align.networks import LAYERS, Layer, Network
from vidalign.align.planes import GABOR_PLANES, PLANES
from vidalign.align.settling import Settling
from vidalign.align.views import Views
from vidalign.align.visibility import PARTS
from vidalign.detect.entry import FEATURES
from vidalign.geometry.arrays import Array
from vidalign.geometry.markup import Markup
from vidalign.kernels.intrinsics import CACHE_LINE, LANES
from vidalign.refine.ensemble import FusionAxes, Regressors
from vidalign.refine.hog import LENGTH

SETTLINGS = "late.settling", "turned.settling"

# The research model's, fitted to MERL-RAV's labels on AFLW2000. A file without its own has parts of that model.
RESEARCH_FAR_EYE = 10.5, 0.65


def pack(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


class Unpacker:
    """Gives arrays of a stated type and shape. A name in a shape is any size, but the same one each time."""

    def __init__(self, data: bytes) -> None:
        self._arrays = np.load(io.BytesIO(data), allow_pickle=False)
        self._sizes: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __call__(self, name: str, kind: type, *shape: int | str) -> Array:
        array = self._arrays[name]
        sizes = zip(shape, array.shape, strict=True)
        wanted = tuple(self._sizes.setdefault(size, real) if isinstance(size, str) else size for size, real in sizes)
        if array.shape != wanted or not array.size or (array.dtype.kind in "fc" and not np.isfinite(array).all()):
            raise ValueError(f"{name} has the wrong size, or is not finite")
        return np.ascontiguousarray(array, kind)


def pack_aligner(cascade: Cascade, entry: Array, appearance: Appearance) -> bytes:
    """What a model may lack is left out if it does: all but its early and late stages and its confidence forest."""
    arrays = {"mean": cascade.mean, "reference": cascade.reference, "pool": cascade.pool, "entry": entry}
    arrays |= {"confidence_bias": cascade.confidence_forest.bias, "far_eye": cascade.far_eye}
    groups: dict[str, Forests | Appearance] = {
        "early": cascade.early,
        "late": cascade.late.frontal,
        "confidence": cascade.confidence_forest.trees,
        "appearance": appearance,
    }
    if cascade.late.axis.any():
        groups["turned"], arrays["asymmetry_axis"] = cascade.late.facing_right, cascade.late.axis
    if cascade.late.eyelids.stages:
        groups["eyelids"] = cascade.late.eyelids
    if not np.isnan(cascade.visibility_forest.bias).any():
        groups["visibility"], arrays["visibility_bias"] = cascade.visibility_forest
    arrays |= {
        name: one.weights for name, one in zip(SETTLINGS, cascade.late.settlings, strict=False) if one.weights.size
    }
    for number, network in enumerate(cascade.late.lips):
        arrays |= _arrays_of(network, f"lips{number}")
    for prefix, group in groups.items():
        arrays |= {f"{prefix}.{name}": array for name, array in group._asdict().items()}
    return pack(arrays)


def _arrays_of(network: Network, name: str) -> dict[str, Array]:
    arrays = {f"{name}.{field}": array for field, array in zip(network._fields, network[:4], strict=False)}
    for number, layer in enumerate(network.layers):
        arrays |= {f"{name}.weights{number}": layer.weights, f"{name}.terms{number}": layer.terms}
    return arrays


def unpack_aligner(data: bytes, markup: Markup, version: int) -> tuple[Cascade, Array, Appearance]:
    take, points = Unpacker(data), markup.points
    confidence = "judge" if version == 1 else "confidence"
    outputs = {"early": 2 * points, "late": 2 * points, confidence: 2}
    if "asymmetry_axis" in take:
        outputs["turned"] = 2 * points
    if "eyelids.anchors" in take:
        outputs["eyelids"] = 2 * points
    if "visibility_bias" in take:
        outputs["visibility"] = len(PARTS)
    forests = _in_one_block({name: _forests(take, name, points, size) for name, size in outputs.items()})

    late = Views.single(forests["late"], points)
    if "turned" in forests:
        late = Views.of(forests["late"], forests["turned"], take("asymmetry_axis", np.complex64, points), markup)
    if "eyelids" in forests:
        late = late._replace(eyelids=forests["eyelids"])
    frontal, turned = (
        Settling(take(name, np.float32, 2 * points, 2 * points)) if name in take else Settling() for name in SETTLINGS
    )
    late = late.settled_by(frontal, turned, markup)
    networks = takewhile(lambda name: f"{name}.points" in take, (f"lips{number}" for number in count()))
    late = late._replace(lips=tuple(_network(take, name, points) for name in networks))
    visibility_forest = Classifier.unknowing(len(PARTS))
    if "visibility" in forests:
        visibility_forest = Classifier(forests["visibility"], take("visibility_bias", np.float32, len(PARTS)))
    cascade = Cascade(
        mean=take("mean", np.complex64, points),
        reference=take("reference", np.complex64, points),
        pool=take("pool", np.complex64, "pool", points),
        early=forests["early"],
        late=late,
        confidence_forest=Classifier(forests[confidence], take(f"{confidence}_bias", np.float32, 2)),
        visibility_forest=visibility_forest,
        far_eye=take("far_eye", np.float32, 2) if "far_eye" in take else np.array(RESEARCH_FAR_EYE, np.float32),
    )
    cells = PLANES * GRID * GRID
    appearance = Appearance(
        take("appearance.centre", np.float32, cells), take("appearance.axes", np.float32, cells, "dimensions")
    )
    return cascade, take("entry", np.complex64, FEATURES, points), appearance


def _in_one_block(named: dict[str, Forests]) -> dict[str, Forests]:
    """Copies that start on cache lines, so that a leaf is one line, in a block large enough to get huge pages."""
    size = sum(array.nbytes + CACHE_LINE for forests in named.values() for array in forests)
    block, used = np.empty(size + CACHE_LINE, np.uint8), 0

    def moved(array: Array) -> Array:
        nonlocal used
        start = used + -(block.ctypes.data + used) % CACHE_LINE
        used = start + array.nbytes
        copy = block[start:used].view(array.dtype).reshape(array.shape)
        copy[:] = array
        return copy

    return {name: Forests(*map(moved, forests)) for name, forests in named.items()}


def _forests(take: Unpacker, name: str, points: int, outputs: int) -> Forests:
    stages, pixels, trees, components = (f"{name} {size}" for size in ("stages", "pixels", "trees", "components"))
    forests = Forests(
        take(f"{name}.anchors", np.uint16, stages, pixels),
        take(f"{name}.offsets", np.complex64, stages, pixels),
        take(f"{name}.channels", np.uint8, stages, pixels),
        take(f"{name}.splits", np.int16, stages, trees, LEAVES, 4),
        take(f"{name}.leaves", np.int8, stages, trees, LEAVES, components),
        take(f"{name}.basis", np.float32, stages, components, outputs),
    )
    sampled = forests.splits.view(np.uint16)[..., :2].max()
    if forests.anchors.max() >= points or forests.channels.max() >= GABOR_PLANES or sampled >= forests.anchors.shape[1]:
        raise ValueError(f"an index in {name} is out of range")
    return forests


def _network(take: Unpacker, name: str, points: int) -> Network:
    def layer(number: int) -> Layer:
        groups, blocks, pairs = (f"{name} {size} {number}" for size in ("groups", "blocks", "pairs"))
        weights = take(f"{name}.weights{number}", np.int8, 1 if number else groups, blocks, pairs, LANES, 2)
        return Layer(weights, take(f"{name}.terms{number}", np.float32, len(weights), blocks, 2, LANES))

    network = Network(
        take(f"{name}.points", np.uint16, f"{name} points"),
        take(f"{name}.anchors", np.uint16, f"{name} pixels"),
        take(f"{name}.offsets", np.complex64, f"{name} pixels"),
        take(f"{name}.channels", np.uint8, f"{name} pixels"),
        tuple(map(layer, range(LAYERS))),
    )
    if max(network.points.max(), network.anchors.max()) >= points or network.channels.max() >= PLANES:
        raise ValueError(f"an index in {name} is out of range")
    inputs = [2 * weights.shape[0] * weights.shape[2] for weights, _ in network.layers]
    outputs, form = [terms.size // 2 for _, terms in network.layers], 2 * len(network.points)
    follow = all(taken - given in (0, form) for given, taken in zip(outputs, inputs[1:], strict=False))
    if inputs[0] != len(network.anchors) or not follow or outputs[-1] < form:
        raise ValueError(f"the layers of {name} do not fit together")
    return network


def pack_ensemble(regressors: Regressors, axes: FusionAxes) -> bytes:
    halved = {"weights": regressors.weights.astype(np.float16), "hog_axes": axes.hog_axes.astype(np.float16)}
    return pack(regressors._asdict() | axes._asdict() | halved)


def unpack_ensemble(data: bytes, points: int) -> tuple[Regressors, FusionAxes]:
    take = Unpacker(data)
    regressors = Regressors(
        take("cells", np.float32, "stages"),
        take("weights", np.float32, "cascades", "stages", points * LENGTH, "rank"),
        take("bias", np.float32, "cascades", "stages", "rank"),
        take("bases", np.float32, "cascades", "stages", "rank", 2 * points),
        take("trust", np.float32, "trusts"),
    )
    if len(regressors.trust) not in (1, points):
        raise ValueError("trust is neither one number nor one for each point")
    axes = FusionAxes(
        take("mean", np.complex64, points),
        take("shape_axes", np.float32, 2 * points, "shape axes"),
        take("residual_axes", np.float32, 2 * points, "residual axes"),
        take("hog_axes", np.float32, points * LENGTH, "HOG axes"),
    )
    return regressors, axes
