"""Finds the clips that repeat footage of another video, without comparing every pair."""

from collections.abc import Iterator

import numpy as np

from vidalign.export.datasets.fingerprints import Fingerprint
from vidalign.geometry.arrays import Array

# Two clips are compared if a code of each has the same key: the bits of it that a mask picks. Short keys outlast
# noise, and long ones find a still picture among many that look alike.
KEY_BITS = np.array([*[28] * 10, 40, 48, 64])
MASKS = np.packbits(np.random.default_rng(0).permuted(np.arange(64) < KEY_BITS[:, None], axis=1)).view(np.uint64)
MIXER = np.uint64(0x9E3779B97F4A7C15)  # A product with it has a hash of the other factor in its upper half.
MOST_DIFFERING_BITS = 12  # in the rest of that code


def find_duplicates(fingerprints: list[Fingerprint], videos: list[str]) -> dict[int, int]:
    """Of clips with the best first: for each that should go, the better one that stays."""
    video_of = np.unique(videos, return_inverse=True)[1]
    originals: dict[int, int] = {}
    suspects = np.arange(len(fingerprints))
    while len(suspects):
        found_before = len(originals)
        pairs = np.unique(np.concatenate(list(_candidates(fingerprints, suspects, video_of))), axis=0)
        for copy, better, shift in pairs.tolist():
            both_stay = copy not in originals and better not in originals
            if both_stay and fingerprints[copy].matches(fingerprints[better], shift):
                originals[copy] = better
        if len(originals) == found_before:
            break
        # Those that were compared only with a clip that has now gone may still repeat each other.
        suspects = np.setdiff1d(pairs[:, :2], list(originals))
    return originals


def _candidates(fingerprints: list[Fingerprint], clips: Array, video_of: Array) -> Iterator[Array]:
    """Rows of a clip, the best clip that shares a key with it, and the ticks by which the key is later in that one."""
    codes = np.concatenate([fingerprints[clip].codes for clip in clips])
    starts = np.cumsum([0, *(len(fingerprints[clip].codes) for clip in clips)])
    for mask in MASKS:
        # Each key is sorted with its code's number below it, which is far faster than a stable argsort.
        entries = np.sort((codes & mask) * MIXER >> 32 << 32 | np.arange(len(codes), dtype=np.uint64))
        repeats = np.flatnonzero(entries[1:] >> 32 == entries[:-1] >> 32) + 1
        firsts = np.searchsorted(entries, entries[repeats] >> 32 << 32)
        pairs = (entries[[repeats, firsts]] & 0xFFFFFFFF).astype(int)
        pairs = pairs[:, np.bitwise_count(codes[pairs[0]] ^ codes[pairs[1]]) <= MOST_DIFFERING_BITS]
        places = np.searchsorted(starts, pairs, "right") - 1
        (copy, better), (own_tick, its_tick) = clips[places], pairs - starts[places]
        yield np.column_stack([copy, better, its_tick - own_tick])[video_of[copy] != video_of[better]]
