"""Keeps finished steps of a training run, so that a killed run goes on where it stopped."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vidalign.arrays import Array
from vidalign.files import replacing


@dataclass(frozen=True)
class Checkpoints:
    """Each step draws from a generator of its own, so a resumed run gives the same model as an unbroken one."""

    folder: Path
    seed: int
    prefix: str = ""

    def within(self, name: str) -> "Checkpoints":
        return replace(self, prefix=f"{self.prefix}{name}-")

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(f"{self.prefix}{name}".encode())])

    def step(self, name: str, make: Callable[..., Iterable[Array]], *arguments: object) -> list[Array]:
        """The arrays from `make(*arguments, rng)`, or those that it gave before."""
        path = self.folder / f"{self.prefix}{name}.npz"
        if not path.exists():
            arrays = make(*arguments, self.rng(name))
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                np.savez(partial, *arrays)
        with np.load(path) as stored:
            return list(stored.values())
