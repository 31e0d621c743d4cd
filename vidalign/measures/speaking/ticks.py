"""The grid of times on which lips and sound are compared, and filters along it."""

import numpy as np

from vidalign.geometry.arrays import Array

RATE = 25  # ticks a second; tick n is at n / RATE on the video's clock
MOST_LAG = 14  # ticks by which the sound may lag or lead: a little over half a second
LAGS = np.arange(-MOST_LAG, MOST_LAG + 1)
# Most files are within a fifth of a second of sync.
LAG_PRIOR = np.log(0.6 * np.exp(-0.5 * (LAGS / 2.5) ** 2) / 6.27 + 0.4 / len(LAGS)).astype(np.float32)


def window_sum(values: Array, seconds: float) -> Array:
    """For each tick, the sum of (ticks, ...) values within about these seconds each way, the nearer counting more.

    The weights are a triangle of height 1, and there is nothing beyond the ends.
    """
    import cv2  # The process that commits reads the measures' declarations, and has no use for it.

    width = round(seconds * RATE) | 1
    sums = values.reshape(len(values), -1).astype(np.float64)
    for _ in range(2):
        sums = cv2.boxFilter(sums, -1, (1, width), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return (sums / width).astype(np.float32).reshape(values.shape)


def window_mean(values: Array, known: Array, seconds: float) -> Array:
    """The same over the known ticks of (ticks, columns) values, as a mean."""
    weights = known[:, None].astype(np.float32)
    return window_sum(values * weights, seconds) / (window_sum(weights, seconds) + np.float32(1e-6))
