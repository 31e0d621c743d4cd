"""Tone-maps HDR pictures for an ordinary display, with the levels of ITU-R BT.2408."""

from functools import cache

import cv2
import numpy as np

from vidalign.geometry.arrays import Array

PQ, HLG = 16, 18  # FFmpeg's tags for the two HDR transfer functions
TRANSFERS = (PQ, HLG)
REFERENCE_WHITE = 203.0  # cd/m²: a white shirt in HDR
KNEE = 0.5  # of reference white. Light up to it is kept, which covers skin; all above is squeezed into the rest.
BRIGHTEST = 8.0  # times reference white; more is clipped
LEVELS = 2**16
# Linear BT.2020 to linear BT.709, both in BGR order.
TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]], np.float32)


def tone_mapped(signal: Array, transfer: int) -> Array:
    """uint16 BGR in BT.2020, as uint8 BGR in BT.709."""
    light = cv2.transform(np.take(_light_levels(transfer), signal), TO_BT709 * (LEVELS - 1) / BRIGHTEST)
    return np.take(_display_levels(), cv2.add(light, 0, dtype=cv2.CV_16U))


def signal_of_grey(grey: int, transfer: int) -> int:
    """The signal that is tone-mapped to this grey."""
    light = np.searchsorted(_display_levels(), grey) * BRIGHTEST / (LEVELS - 1)
    return int(np.searchsorted(_light_levels(transfer), light))


@cache
def _light_levels(transfer: int) -> Array:
    """For each signal, the light that a reference display gives (BT.2100), in units of reference white."""
    signal = np.linspace(0, 1, LEVELS)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        light = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light = 1000 * scene**1.2
    return (light / REFERENCE_WHITE).astype(np.float32)


@cache
def _display_levels() -> Array:
    light = np.linspace(0, BRIGHTEST, LEVELS)
    excess = np.maximum(light - KNEE, 0) / (1 - KNEE)
    squeezed = np.minimum(light, KNEE) + (1 - KNEE) * np.tanh(excess)
    return np.round(255 * squeezed ** (1 / 2.4)).astype(np.uint8)
