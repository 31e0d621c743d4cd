"""Finds the clips that repeat footage of another video, without comparing every pair."""

import numpy as np

from vidalign.export.datasets.fingerprints import Fingerprint
from vidalign.geometry.arrays import Array

# Two clips are compared if a code of each has the same key: the bits of it that a mask picks. Short keys outlast
# noise, and long ones find a still picture among many that look alike.
KEY_BITS = np.array([*[28] * 10, 40, 48, 64])
MASKS = np.packbits(np.random.default_rng(0).permuted(np.arange(64) < KEY_BITS[:, None], axis=1)).view(np.uint64)
MIXER = np.uint64(0x9E3779B97F4A7C15)  # A product with it has a hash of the other factor in its upper half.
MOST_DIFFERING_BITS = 12  # in the rest of that code
MOST_RIVALS = 16  # A clip is compared with so many of the best that have its key.


def find_duplicates(fingerprints: list[Fingerprint], videos: list[str]) -> dict[int, int]:
    """Of clips with the best first: for each that should go, the better one that stays."""
    originals: dict[int, int] = {}
    if not fingerprints:
        return originals
    codes = np.concatenate([each.codes for each in fingerprints])
    starts = np.cumsum([0, *(len(each.codes) for each in fingerprints)])
    video_of = np.unique(videos, return_inverse=True)[1]
    candidates = np.zeros((0, 3), int)  # a clip, a better one, and the ticks by which the key comes later in that one
    for mask in MASKS:
        pairs = _sharing_a_key(codes, starts, mask)
        copies, betters = clips = _clips_of(pairs, starts)
        own_ticks, their_ticks = pairs - starts[clips]
        found = np.column_stack([copies, betters, their_ticks - own_ticks])[video_of[copies] != video_of[betters]]
        candidates = np.unique(np.concatenate([candidates, found]), axis=0)
    for copy, better, shift in candidates.tolist():
        both_stay = copy not in originals and better not in originals
        if both_stay and fingerprints[copy].matches(fingerprints[better], shift):
            originals[copy] = better
    return originals


def _sharing_a_key(codes: Array, starts: Array, mask: np.uint64) -> Array:
    """(2, pairs) the numbers of codes that are nearly alike, the second from a better clip."""
    # Each key is sorted with its code's number below it, which is far faster than a stable argsort.
    entries = np.sort((codes & mask) * MIXER >> 32 << 32 | np.arange(len(codes), dtype=np.uint64))
    is_repeat = entries[1:] >> 32 == entries[:-1] >> 32
    shared = entries[np.append(is_repeat, False) | np.append(False, is_repeat)]
    keys, numbers = (shared >> 32).astype(int), (shared & 0xFFFFFFFF).astype(int)
    is_clips_first = (np.diff(keys, prepend=-1) != 0) | (np.diff(_clips_of(numbers, starts), prepend=-1) != 0)
    keys, numbers = keys[is_clips_first], numbers[is_clips_first]
    best, pairs = np.searchsorted(keys, keys), []
    for rank in range(MOST_RIVALS):
        worse = np.flatnonzero(best + rank < np.arange(len(keys)))
        own, rivals = numbers[worse], numbers[best[worse] + rank]
        pairs.append(np.stack([own, rivals])[:, np.bitwise_count(codes[own] ^ codes[rivals]) <= MOST_DIFFERING_BITS])
    return np.concatenate(pairs, axis=1)


def _clips_of(numbers: Array, starts: Array) -> Array:
    return np.searchsorted(starts, numbers, "right") - 1
