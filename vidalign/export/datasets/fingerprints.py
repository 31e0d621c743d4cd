"""Describes a clip by how its picture changes, in a way that outlasts encoding it again, resizing and trimming."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vidalign.geometry.arrays import Array

THUMBNAIL = 16  # pixels a side
RATE = 25  # ticks a second, whatever the clip's own rate
WINDOW = 13  # ticks that one code describes
PATTERNS = 8  # cosines along each side of a thumbnail
LEAST_CHANGE = 8.0  # in a pattern's weight; under it lies noise, so the mean picture decides the bit
COARSE_FIRST = np.argsort(np.hypot(*np.divmod(np.arange(PATTERNS**2), PATTERNS)), kind="stable")
# The share of bits that may differ between copies. Chance can bring a short overlap closer than a long one.
OVERLAP_CODES, MOST_DIFFERENCE = (WINDOW, 3 * WINDOW), (0.17, 0.21)
# The correlation of two copies' mean pictures. Where few bits change over time, it is all that tells clips apart.
CHANGING_BITS, LEAST_LIKENESS = (0.08, 0.2), (0.999, 0.96)


class Fingerprint(NamedTuple):
    codes: Array  # uint64, for each tick at which a whole window begins
    looks: Array  # (seconds, 192) uint8: each second's mean picture, in colour

    @staticmethod
    def of(thumbnails: Array, durations: Array) -> "Fingerprint":
        """From (frames, 16, 16, 3) pixels. A bit tells whether one coarse pattern rises or bends in the window."""
        ends = np.cumsum(durations)
        ticks = (np.arange(max(WINDOW, round(ends[-1] * RATE))) + 0.499) / RATE
        pictures = thumbnails[np.searchsorted(ends, ticks).clip(max=len(ends) - 1)].astype(np.float32)
        cosines = _cosines(THUMBNAIL, PATTERNS)
        weights = (cosines @ pictures.mean(axis=-1) @ cosines.T).reshape(len(ticks), -1)[:, COARSE_FIRST]
        changes = sliding_window_view(weights[:, 1:33], WINDOW, axis=0) @ _cosines(WINDOW, 3)[1:].T
        bits = changes.reshape(-1, 64) + LEAST_CHANGE * np.sign(weights.mean(axis=0)) > 0
        seconds = np.array([pictures[start : start + RATE].mean(axis=0) for start in range(0, len(ticks), RATE)])
        looks = seconds.reshape(-1, 8, 2, 8, 2, 3).mean(axis=(2, 4)).reshape(len(seconds), -1)
        return Fingerprint(np.packbits(bits).view("<u8"), looks.round().astype(np.uint8))

    def as_text(self) -> list[str]:
        return [part.tobytes().hex() for part in self]

    @staticmethod
    def from_text(parts: list[str]) -> "Fingerprint":
        codes, looks = map(bytes.fromhex, parts)
        return Fingerprint(np.frombuffer(codes, "<u8"), np.frombuffer(looks, np.uint8).reshape(-1, 192))

    def matches(self, other: "Fingerprint", shift: int) -> bool:
        """Whether the two share a second of footage, or most of the shorter, if our tick 0 is the other's `shift`."""
        start, stop = max(0, -shift), min(len(self.codes), len(other.codes) - shift)
        if stop - start < min(WINDOW, len(self.codes) / 2, len(other.codes) / 2):
            return False
        codes = self.codes[start:stop]
        difference = _differing(codes, other.codes[start + shift : stop + shift])
        if difference > np.interp(len(codes), OVERLAP_CODES, MOST_DIFFERENCE):
            return False
        likeness = self._look(start, stop) @ other._look(start + shift, stop + shift)
        return bool(likeness >= np.interp(_differing(codes, codes[len(codes) // 2]), CHANGING_BITS, LEAST_LIKENESS))

    def _look(self, start: int, stop: int) -> Array:
        """The mean picture of these codes, as a unit vector that brightness and contrast do not change."""
        look = self.looks[np.arange(start, stop + WINDOW - 1) // RATE].mean(axis=0)
        look -= look.mean()
        return look / (np.linalg.norm(look) + 1e-9)


def _differing(codes: Array, others: Array) -> float:
    return float(np.bitwise_count(codes ^ others).mean() / 64)


def _cosines(length: int, count: int) -> Array:
    angles = np.pi * np.outer(np.arange(count), np.arange(length) + 0.5) / length
    return (np.cos(angles) * np.sqrt(2 / length)).astype(np.float32)
