"""How a sound changes."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidalign.geometry.arrays import Array
from vidalign.measures.speaking.ticks import RATE, window_mean

SAMPLE_RATE = 16_000
TICK_SAMPLES = SAMPLE_RATE // RATE
WINDOW = 512  # samples; two windows a tick, since lips close for less than one
MARGIN = (WINDOW - TICK_SAMPLES // 2) // 2  # samples that the windows reach beyond their ticks
TAPER = np.hanning(WINDOW).astype(np.float32)
BATCH = 50  # windows, which stay in the cache
BANDS = 16
SLOW_SECONDS, LEVEL_SECONDS = 0.6, 1.5
DEPTH = 1e-2  # of a band's usual power, below which it counts as silent, so that clean and noisy pauses are alike
STEADY = 0.7  # changes of about this size are in any noise
SILENCE = 1e3  # power of the last bit or two of 16-bit samples


def sample_range(first_tick: int, stop_tick: int) -> tuple[int, int]:
    """The samples that `band_powers` needs for these ticks, each of which is in the middle of its own."""
    start = first_tick * TICK_SAMPLES - TICK_SAMPLES // 2 - MARGIN
    return start, start + (stop_tick - first_tick) * TICK_SAMPLES + 2 * MARGIN


def band_powers(samples: Array) -> Array:
    """(ticks, 32) from samples on the scale of int16: 16 mel bands for each half of a tick."""
    import cv2

    windows = sliding_window_view(samples.astype(np.float32), WINDOW)[:: TICK_SAMPLES // 2]
    powers = np.zeros((len(windows), BANDS), np.float32)
    for first in range(0, len(windows), BATCH):
        if (some := windows[first : first + BATCH]).any():
            spectra = cv2.dft(some * TAPER, flags=cv2.DFT_ROWS)
            powers[first : first + BATCH] = np.square(spectra, out=spectra) @ _mel_filters()
    return powers.reshape(-1, 2 * BANDS)


def voice_changes(powers: Array) -> Array:
    """(ticks, 32) log powers without their slow part, of about unit size whatever the level and the microphone."""
    everywhere = np.ones(len(powers), bool)
    usual = window_mean(powers, everywhere, LEVEL_SECONDS).clip(min=0)
    logs = np.log(powers + DEPTH * usual + 1e-4 * usual.mean(axis=1, keepdims=True) + SILENCE)
    changes = logs - window_mean(logs, everywhere, SLOW_SECONDS)
    spread = window_mean((changes**2).mean(axis=1, keepdims=True), everywhere, LEVEL_SECONDS)
    return (changes / np.sqrt(spread.clip(min=0) + STEADY**2)).astype(np.float32)


@cache
def _mel_filters() -> Array:
    """For OpenCV's spectra, in which each frequency but the first and the last has its two parts side by side."""
    mels = np.log1p((np.arange(1, WINDOW + 1) // 2) * SAMPLE_RATE / WINDOW / 700)
    centres, spacing = np.linspace(np.log1p(80 / 700), np.log1p(7600 / 700), BANDS + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels[:, None] - centres[1:-1]) / spacing).astype(np.float32)
