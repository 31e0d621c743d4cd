"""The one kind of network that the speaking model is made of."""

from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array

TAPS = 3


def reach_of(hidden_layers: int) -> int:
    """The ticks on each side that have a say in an output."""
    return 2 ** (hidden_layers + 1) - 1


class Network(NamedTuple):
    """Convolutions over time with ReLUs, then a linear layer.

    Each hidden layer adds to its input, and its taps lie twice as far apart as those of the layer before.
    """

    input_weights: Array  # (taps, inputs, units)
    input_bias: Array
    hidden_weights: Array  # (layers, taps, units, units)
    hidden_bias: Array  # (layers, units)
    output_weights: Array  # (units, outputs)
    output_bias: Array

    def __call__(self, series: Array) -> Array:
        """(ticks, outputs) from (ticks, inputs), which are taken to be 0 beyond their ends."""
        reach = reach_of(len(self.hidden_weights))
        padded = np.zeros((len(series) + 2 * reach, series.shape[1]), np.float32)
        padded[reach:-reach] = series
        units = _layer(padded, self.input_weights, self.input_bias, spacing=1)
        for number, (weights, bias) in enumerate(zip(self.hidden_weights, self.hidden_bias, strict=True), 1):
            spacing = 2**number
            units = units[spacing:-spacing] + _layer(units, weights, bias, spacing)
        return units @ self.output_weights + self.output_bias


def _layer(series: Array, weights: Array, bias: Array, spacing: int) -> Array:
    sums = series[: -2 * spacing] @ weights[0]
    sums += series[spacing:-spacing] @ weights[1]
    sums += series[2 * spacing :] @ weights[2]
    sums += bias
    return np.maximum(sums, 0, out=sums)
