"""Reads a remote file by ranges, a little ahead of its reader, through one bounded cache for the whole process."""

import os
import threading
from collections import OrderedDict
from concurrent.futures import Future
from itertools import groupby

from vidalign.sources.remote.store import Status, Store

BLOCK_BYTES = 64 << 10
# The rest are in blocks.
CACHED = 1024  # The sound is read up to half a minute behind the pictures, and should find its bytes still here.
LEAST_AHEAD, MOST_AHEAD = 4, 128
AHEAD_SHARE = 4  # A reader gets a quarter as much again as it has read in a row, which bounds what a range wastes.
LONGEST_REQUEST = 32

_cache: OrderedDict[tuple, tuple[Future[bytes], int]] = OrderedDict()  # for a block, its request and its place there
_lock = threading.RLock()


class Blocks:
    """Of one version of one file."""

    def __init__(self, store: Store, key: str, status: Status) -> None:
        self._store, self._key, self._status = store, key, status
        self._name = os.getpid(), store.scheme + key, status.version  # A fork would inherit requests that never end.
        self._count = -(-status.st_size // BLOCK_BYTES)

    def read(self, start: int, stop: int) -> bytes:
        pieces = []
        blocks = _blocks_of(start, stop)
        for block in blocks:
            with _lock:
                self._read_ahead(block, still_wanted=blocks.stop - block)
                _cache.move_to_end((*self._name, block))
                request, offset = _cache[(*self._name, block)]
            first, last = max(0, start - block * BLOCK_BYTES), min(BLOCK_BYTES, stop - block * BLOCK_BYTES)
            pieces.append(request.result()[offset + first : offset + last])
        return b"".join(pieces)

    def prefetch(self, start: int, stop: int) -> None:
        with _lock:
            self._request(_blocks_of(start, stop)[:MOST_AHEAD])

    def _read_ahead(self, block: int, still_wanted: int) -> None:
        in_a_row = 0
        while in_a_row < AHEAD_SHARE * MOST_AHEAD and (*self._name, block - in_a_row - 1) in _cache:
            in_a_row += 1
        ahead = min(MOST_AHEAD, max(LEAST_AHEAD, in_a_row // AHEAD_SHARE, still_wanted))
        is_running_low = in_a_row > 1 and not self._is_requested(block + ahead // 2)
        if is_running_low or not self._is_requested(block):
            self._request(range(block, block + ahead))

    def _is_requested(self, block: int) -> bool:
        if (*self._name, block) not in _cache:
            return False
        request, _ = _cache[(*self._name, block)]
        return not request.done() or request.exception() is None

    def _request(self, blocks: range) -> None:
        runs = groupby(range(blocks.start, min(blocks.stop, self._count)), self._is_requested)
        for missing in [list(run) for is_requested, run in runs if not is_requested]:
            for first in missing[::LONGEST_REQUEST]:
                stop = min(first + LONGEST_REQUEST, missing[-1] + 1)
                stop_byte = min(stop * BLOCK_BYTES, self._status.st_size)
                request = self._store.read(self._key, self._status.version, first * BLOCK_BYTES, stop_byte)
                for block in range(first, stop):
                    _cache[(*self._name, block)] = request, (block - first) * BLOCK_BYTES
                    _cache.move_to_end((*self._name, block))
        if (*self._name, blocks.start) in _cache:  # It is about to be read.
            _cache.move_to_end((*self._name, blocks.start))
        while len(_cache) > CACHED:
            _cache.popitem(last=False)


def _blocks_of(start: int, stop: int) -> range:
    return range(start // BLOCK_BYTES, -(-stop // BLOCK_BYTES)) if start < stop else range(0)
