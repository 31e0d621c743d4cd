"""Grows regression trees on pixel differences, and fits their leaves together."""

import numpy as np

from vidalign.align.forests import LEAVES, walk
from vidalign.geometry.arrays import Array
from vidalign.kernels.compiled import inner_kernel, kernel
from vidalign.kernels.intrinsics import pointer
from vidalign.training.forests.lanes import FLOATS, add_floats


@kernel
def grow(values: Array, targets: Array, group: int, draws: Array) -> Array:
    """One tree's (32, 4) splits for (samples, pixels) values and (samples, outputs) targets.

    `draws` is (32, candidates, 3) uniform numbers that pick each candidate's two pixels and its threshold. The two come
    from one run of `group` pixels. The candidate that leaves the least squared error wins.
    """
    pixels, outputs = values.shape[1], targets.shape[1]
    splits = np.zeros((LEAVES, 4), np.int16)
    nodes = np.ones(len(values), np.int64)
    for node in range(1, LEAVES):
        rows = np.flatnonzero(nodes == node)
        count = len(rows)
        if count < 2:
            nodes[rows] = 2 * node
            continue
        # Samples along the rows, so that a candidate is scored in vector registers.
        here, wanted = np.ascontiguousarray(values[rows].T), np.ascontiguousarray(targets[rows].T)
        for output in range(outputs):
            wanted[output] -= wanted[output].mean()
        right, best = np.empty(count, np.float32), -1.0
        for draw in draws[node]:
            first = int(draw[0] * pixels)
            second = first - first % group + (first + 1 + int(draw[1] * (group - 1))) % group
            a, b = here[first], here[second]
            threshold = np.int16(a[int(draw[2] * count)] - b[int(draw[2] * count)])
            size = np.float32(0)
            for row in range(count):
                right[row] = np.float32(1) if np.int16(a[row] - b[row]) > threshold else np.float32(0)
                size += right[row]
            gain = 0.0
            for output in range(outputs):
                total, column = np.float32(0), wanted[output]
                for row in range(count):
                    total += right[row] * column[row]
                gain += float(total * total)
            gain /= (float(size) + 0.02 * count) * (1.02 * count - float(size))
            if gain > best:
                best = gain
                splits[node, 0], splits[node, 1], splits[node, 2] = first, second, threshold
        for row in range(count):
            nodes[rows[row]] = 2 * node + (here[splits[node, 0], row] - here[splits[node, 1], row] > splits[node, 2])
    return splits


@kernel
def leaves_of(values: Array, splits: Array) -> Array:
    """(samples, trees) the leaf that each sample reaches in each tree."""
    reached = np.empty((len(values), len(splits)), np.uint8)
    splits, places = np.ascontiguousarray(splits), np.empty(len(splits), np.uint32)
    for row in range(len(values)):
        walk(values[row], np.int64(splits.ctypes.data), len(splits), 0, 1, places)
        for tree in range(len(splits)):
            reached[row, tree] = places[tree] % LEAVES
    return reached


BLOCK = 48  # trees whose leaves stay in the processor's cache while all samples go by


@inner_kernel
def _add(target: int, source: int, count: int) -> None:
    """So many float32, from one address to another."""
    whole = count - count % FLOATS
    for first in range(0, whole, FLOATS):
        add_floats(target + 4 * first, source + 4 * first)
    for index in range(whole, count):
        pointer(target, np.float32)[index] += pointer(source, np.float32)[index]


def predict(reached: Array, leaves: Array) -> Array:
    """Each sample's sum over its (trees, 32, outputs) leaves."""
    return _predict(reached, np.ascontiguousarray(leaves, np.float32))


@kernel
def _predict(reached: Array, leaves: Array) -> Array:
    outputs = leaves.shape[2]
    sums = np.zeros((len(reached), outputs), np.float32)
    target, source, size = np.int64(sums.ctypes.data), np.int64(leaves.ctypes.data), 4 * outputs
    for start in range(0, len(leaves), BLOCK):
        for row in range(len(reached)):
            for tree in range(start, min(start + BLOCK, len(leaves))):
                _add(target + row * size, source + (tree * LEAVES + reached[row, np.uint64(tree)]) * size, outputs)
    return sums


def gather(reached: Array, amounts: Array) -> Array:
    """Each leaf's sum over its samples' (samples, outputs) amounts: the transpose of `predict`."""
    return _gather(reached, np.ascontiguousarray(amounts, np.float32))


@kernel
def _gather(reached: Array, amounts: Array) -> Array:
    trees, outputs = reached.shape[1], amounts.shape[1]
    sums = np.zeros((trees, LEAVES, outputs), np.float32)
    target, source, size = np.int64(sums.ctypes.data), np.int64(amounts.ctypes.data), 4 * outputs
    for start in range(0, trees, BLOCK):
        for row in range(len(reached)):
            for tree in range(start, min(start + BLOCK, trees)):
                _add(target + (tree * LEAVES + reached[row, np.uint64(tree)]) * size, source + row * size, outputs)
    return sums


def ridge_leaves(reached: Array, targets: Array, weights: Array, penalty: float, rounds: int = 14) -> Array:
    """Weighted ridge regression from leaves to targets, by preconditioned conjugate gradients."""
    weights = weights.astype(np.float32)[:, None]
    inverse = 1 / (gather(reached, weights) + np.float32(penalty))
    residual = gather(reached, targets * weights)
    leaves, direction = np.zeros_like(residual), residual * inverse
    size = (residual * direction).sum(axis=(0, 1))
    for _ in range(rounds):
        pushed = gather(reached, predict(reached, direction) * weights) + np.float32(penalty) * direction
        step = size / ((direction * pushed).sum(axis=(0, 1)) + np.float32(1e-20))
        leaves += step * direction
        residual -= step * pushed
        size, before = (residual**2 * inverse).sum(axis=(0, 1)), size
        direction = residual * inverse + size / (before + np.float32(1e-20)) * direction
    return leaves


def quantised(leaves: Array, basis: Array) -> tuple[Array, Array]:
    """Leaves as int8, each component's scale moved into the basis."""
    scale = np.abs(leaves).max(axis=(0, 1)) / 127 + 1e-12
    return np.round(leaves / scale).astype(np.int8), (basis * scale[:, None]).astype(np.float32)


def principal_axes(samples: Array, count: int) -> Array:
    """(count, dimensions) directions of greatest energy; rows past the dimensions are zero."""
    axes = np.linalg.eigh((samples.T @ samples).astype(np.float64))[1].T[::-1][:count]
    return np.pad(axes, ((0, count - len(axes)), (0, 0))).astype(np.float32)
