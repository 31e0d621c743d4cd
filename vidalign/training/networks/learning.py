"""A network in floating point, as it learns."""

import numpy as np

from vidalign.align.networks import ONE, Layer
from vidalign.geometry.arrays import Array
from vidalign.kernels.intrinsics import LANES

MOMENTUM, DECAY = 0.9, 0.02


class Learner:
    """It works on (samples, values) arrays. The layers are those of a `Network`."""

    def __init__(self, groups: int, pixels: int, local: int, width: int, form: int, rng: np.random.Generator) -> None:
        """Each group has so many `pixels` and `local` outputs. The layers after that have `width`."""
        shapes = (groups, pixels, local), (1, groups * local + form, width), (1, width, width), (1, width + form, form)
        self._weights = [rng.standard_normal(shape, np.float32) * shape[1] ** -0.5 for shape in shapes]
        self._weights[-1] *= 0.1
        self._biases = [np.zeros((groups, 1, outputs), np.float32) for groups, _, outputs in shapes]
        self._drifts = [np.zeros_like(part) for part in self._weights + self._biases]
        self._inputs: list[Array] = []

    def forward(self, pixels: Array, form: Array) -> Array:
        values, self._inputs = pixels, []
        for weights, bias in zip(self._weights, self._biases, strict=True):
            groups, inputs, outputs = weights.shape
            if self._inputs:
                values = np.maximum(values, 0, out=values)
                values = np.hstack([values, form]) if inputs > values.shape[1] else values
            self._inputs.append(values)
            values = np.empty((len(values), groups * outputs), np.float32)
            np.matmul(_grouped(self._inputs[-1], groups), weights, out=_grouped(values, groups))
            values += bias.ravel()
        return values

    def learn(self, slopes: Array, rate: float) -> None:
        """`slopes` are the loss's against what `forward` gave last."""
        for number in reversed(range(len(self._weights))):
            weights, bias, inputs = self._weights[number], self._biases[number], self._inputs[number]
            of_weights = _grouped(inputs, len(weights)).swapaxes(1, 2) @ _grouped(slopes, len(weights))
            of_bias = slopes.sum(axis=0).reshape(bias.shape)
            if number:
                before = self._biases[number - 1].size
                slopes = slopes @ weights[0, :before].T
                slopes *= inputs[:, :before] > 0
            drift = self._drifts[number]
            drift *= MOMENTUM
            drift += of_weights
            weights *= 1 - rate * DECAY
            length = rate * 0.2 * max(weights.shape[1:]) ** 0.5  # so that each weight moves by about a fifth of `rate`
            weights -= np.float32(length) * _orthogonal(drift * MOMENTUM + of_weights)
            drift = self._drifts[number + len(self._weights)]
            drift *= MOMENTUM
            drift += of_bias
            bias -= rate * drift / (np.sqrt(np.mean(drift**2)) + 1e-12)

    def layers(self) -> tuple[Layer, ...]:
        """In fixed point."""
        last = len(self._weights) - 1
        return tuple(
            _quantised(weights, bias, 1 if number == last else ONE)
            for number, (weights, bias) in enumerate(zip(self._weights, self._biases, strict=True))
        )


def _grouped(values: Array, groups: int) -> Array:
    """A (groups, samples, values) view."""
    return values.reshape(len(values), groups, -1).swapaxes(0, 1)


def _orthogonal(matrices: Array) -> Array:
    """Each with its singular values near one, so that a step is as long in every direction (Jordan et al.'s Muon).

    Neighbouring pixels are much alike, and plain steps would learn little but their common part.
    """
    if matrices.shape[1] < matrices.shape[2]:
        return _orthogonal(matrices.swapaxes(1, 2)).swapaxes(1, 2)
    gram = matrices.swapaxes(1, 2) @ matrices
    size = np.sqrt(np.linalg.norm(gram, axis=(1, 2), keepdims=True)) + np.float32(1e-12)
    gram, identity = gram / size**2, np.eye(gram.shape[1], dtype=np.float32)
    factor = identity / size
    for _ in range(4):  # Newton and Schulz's steps, on the small side alone
        step = 3.4445 * identity - 4.775 * gram + 2.0315 * (gram @ gram)
        factor, gram = factor @ step, step @ gram @ step
    return matrices @ factor


def _quantised(weights: Array, bias: Array, unit: int) -> Layer:
    """`unit` is what stands for one in its outputs."""
    weights, bias = (np.pad(part, ((0, 0), (0, 0), (0, -part.shape[2] % LANES))) for part in (weights, bias))
    groups, inputs, _ = weights.shape
    scale = np.abs(weights).max(axis=1, keepdims=True) / 127 + 1e-12
    whole = np.round(weights / scale).reshape(groups, inputs // 2, 2, -1, LANES).transpose(0, 3, 1, 4, 2)
    terms = np.concatenate([scale / ONE, bias], axis=1).reshape(groups, 2, -1, LANES).swapaxes(1, 2) * unit
    return Layer(np.ascontiguousarray(whole, np.int8), np.ascontiguousarray(terms, np.float32))
