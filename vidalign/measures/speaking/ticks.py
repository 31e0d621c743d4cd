"""The grid of times on which lips and sound are compared, and filters along it."""

import numpy as np

from vidalign.geometry.arrays import Array

RATE = 25  # ticks a second; tick n is at n / RATE on the video's clock


def window_sum(values: Array, seconds: float, rate: float = RATE) -> Array:
    """For each tick, the sum of (ticks, ...) values within about these seconds each way, the nearer counting more.

    The weights are a triangle of height 1, and there is nothing beyond the ends.
    """
    import cv2  # The process that commits reads the measures' declarations, and has no use for it.

    width = round(seconds * rate) | 1
    sums = np.ascontiguousarray(values.reshape(len(values), -1), np.float32)
    for _ in range(2):
        sums = cv2.boxFilter(sums, -1, (1, width), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return (sums / width).reshape(values.shape)


def window_mean(values: Array, known: Array, seconds: float) -> Array:
    """The same over the known ticks of (ticks, columns) values, as a mean."""
    weights = known[:, None].astype(np.float32)
    sums = window_sum(np.hstack([values * weights, weights]), seconds)
    return sums[:, :-1] / (sums[:, -1:] + np.float32(1e-6))


def mean_squares(values: Array) -> Array:
    """For each tick, of (ticks, columns) values."""
    return np.einsum("tn,tn->t", values, values) / values.shape[1]
