"""Fetches small objects in the parent while earlier units run, so that a worker need not wait for the store."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress

from vidalign.engine.units import Placement, Unit, Work
from vidalign.errors import InputError
from vidalign.remote.ahead import begun_ahead
from vidalign.remote.path import RemotePath

SMALL_BYTES = 4 << 20  # A larger video takes long enough for the first requests not to count.
WAIT_SECONDS = 1.0  # after which the worker is left to fetch it, since the parent has more to do


def with_contents(units: Iterable[Unit[Work]], placement: Placement) -> Iterator[Unit[Work]]:
    """For units that read all of their input. A cluster's bytes do not pass through its driver."""
    if placement.ray is not None:
        yield from units
        return
    for unit, request in begun_ahead(units, _request):
        if request is not None and isinstance(unit.path, RemotePath):
            with suppress(InputError, TimeoutError):
                content = request.result(WAIT_SECONDS)
                unit = unit._replace(path=RemotePath(unit.path.store, unit.path.key, unit.path.stat(), None, content))
        yield unit


def _request(unit: Unit) -> Future[bytes] | None:
    path = unit.path
    with suppress(InputError):
        if isinstance(path, RemotePath) and path.is_file() and 0 < path.stat().st_size <= SMALL_BYTES:
            return path.store.read(path.key, path.stat().version, 0, path.stat().st_size)
    return None
