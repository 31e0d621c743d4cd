"""Makes training pictures on the processor's spare cores, so that a GPU does not wait for them."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import torch
from torch.utils.data import DataLoader

Item = TypeVar("Item")


@dataclass
class _Items(Generic[Item]):
    make: Callable[[int], Item]

    def __getitem__(self, number: int) -> Item:
        return self.make(number)


def in_parallel(make: Callable[[int], Item], numbers: Sequence[int]) -> Iterator[Item]:
    """`make` of each number, in order. Without a GPU no core is spare."""
    if not torch.cuda.is_available():
        return map(make, numbers)
    cv2.setNumThreads(0)  # Its threads do not survive a fork.
    loader = DataLoader(
        _Items(make), batch_size=None, sampler=numbers, num_workers=max(1, len(os.sched_getaffinity(0)) - 1),
        collate_fn=lambda item: item, multiprocessing_context="fork", prefetch_factor=4,
    )  # fmt: skip
    return iter(loader)
