"""Keeps finished steps of a training run, so that a killed run goes on where it stopped."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path

import numpy as np

from vidalign.files import replacing
from vidalign.geometry.arrays import Array

REVISION = 3  # raise it when a trainer changes what it makes of the same data and settings


@dataclass(frozen=True)
class Checkpoints:
    """A step is kept under a digest of its arguments, so other data or settings never get an earlier run's result.

    Each step draws from a generator of its own, so a resumed run gives the same model as an unbroken one.
    """

    folder: Path
    seed: int
    prefix: str = ""

    def within(self, name: str) -> "Checkpoints":
        return replace(self, prefix=f"{self.prefix}{name}-")

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(f"{self.prefix}{name}".encode())])

    def path(self, name: str, *inputs: object) -> Path:
        """Where the step that works on these inputs is kept, without a file ending."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{self.prefix}{name}-{digest(REVISION, self.seed, inputs)}"

    def step(self, name: str, make: Callable[..., Iterable[Array]], *arguments: object) -> list[Array]:
        """The arrays from `make(*arguments, rng)`, or those that it gave before. `make` may read nothing else."""
        path = self.path(name, *arguments).with_suffix(".npz")
        if not path.exists():
            arrays = make(*arguments, self.rng(name))
            with replacing(path) as partial:
                np.savez(partial, *arrays)
        with np.load(path) as stored:
            return list(stored.values())


def digest(*values: object) -> str:
    """Of the content of arrays, plain values, and sequences and dataclasses of them."""
    hashed = hashlib.sha256()
    for part in _content(values):
        hashed.update(part)
    return hashed.hexdigest()[:16]


def _content(value: object) -> Iterator[bytes]:
    if isinstance(value, np.ndarray | np.generic):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}]".encode()
        for item in value:
            yield from _content(item)
    elif is_dataclass(value):
        yield from _content([getattr(value, field.name) for field in fields(value)])
    elif value is None or isinstance(value, bytes | str | int | float):
        yield ascii(value).encode() + b","
    else:
        raise TypeError(f"a checkpoint cannot be keyed by a {type(value).__name__}")
