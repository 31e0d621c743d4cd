"""Fetches small objects in the parent while earlier units run, so that a worker need not wait for the store."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol, Self, TypeVar

from vidalign.errors import InputError
from vidalign.sources.ahead import begun_ahead
from vidalign.sources.remote.path import RemotePath
from vidalign.sources.source import Source

SMALL_BYTES = 4 << 20  # A larger video takes long enough for the first requests not to count.
WAIT_SECONDS = 1.0  # after which the worker is left to fetch it, since the parent has more to do


class HasPath(Protocol):
    @property
    def path(self) -> Source: ...

    def _replace(self, *, path: Source) -> Self: ...


Unit = TypeVar("Unit", bound=HasPath)


def with_contents(units: Iterable[Unit]) -> Iterator[Unit]:
    """For units that read all of their input on this machine. A cluster's bytes do not pass through its driver."""
    for unit, request in begun_ahead(units, _request):
        if request is not None and isinstance(unit.path, RemotePath):
            with suppress(InputError, TimeoutError):
                content = request.result(WAIT_SECONDS)
                unit = unit._replace(path=RemotePath(unit.path.store, unit.path.key, unit.path.stat(), None, content))
        yield unit


def _request(unit: HasPath) -> Future[bytes] | None:
    path = unit.path
    with suppress(InputError):
        if isinstance(path, RemotePath) and path.is_file() and 0 < path.stat().st_size <= SMALL_BYTES:
            return path.store.read(path.key, path.stat().version, 0, path.stat().st_size)
    return None
