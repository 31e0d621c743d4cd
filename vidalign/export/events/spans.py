"""Stretches of one track's rows."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vidalign.geometry.arrays import Array


class Span(NamedTuple):
    start: float  # seconds
    end: float


def runs(is_on: Array) -> list[slice]:
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def unbroken(times: Array, longest_step: float) -> list[slice]:
    """The rows, split wherever two lie further apart."""
    edges = [0, *(np.flatnonzero(np.diff(times) > longest_step) + 1).tolist(), len(times)]
    return [slice(start, stop) for start, stop in pairwise(edges) if start < stop]


def while_likely(times: Array, ends: Array, chances: Array, longest_pause: float, shortest: float) -> list[Span]:
    """In which a probability is over a half. `ends` are the times at which each row's frame ends."""
    is_likely = chances > 0.5
    times, ends = times[is_likely], ends[is_likely]
    breaks = np.flatnonzero(times[1:] - ends[:-1] > longest_pause)
    edges = zip(np.append(times[:1], times[breaks + 1]), np.append(ends[breaks], ends[-1:]), strict=True)
    return [Span(start, end) for start, end in edges if end - start >= shortest - 1e-6]
