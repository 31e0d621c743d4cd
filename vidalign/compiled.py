"""Compiles kernels with numba."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event

# One type for contiguous, padded and read-only planes, which would otherwise each be compiled.
LUMA = numba.types.Array(numba.uint8, 2, "A", readonly=True)
# No "nnan" or "ninf": a bad value must still fail its bounds check.
FAST = {"contract", "reassoc", "nsz", "arcp"}

Kernel = Callable[..., Any]


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, without the GIL, cached on disk where there is a folder to write to."""
    options = {"nogil": True, "fastmath": FAST, "error_model": "numpy"}
    try:
        compiled: Kernel = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Both the install and the home folder are read-only.
        compiled = numba.njit(**options)(function)
    return compiled


def luma_kernel(function: Kernel) -> Kernel:
    """A kernel for Python to call, whose first argument is any luma plane. The first call fixes the other types."""
    compiled: Any = kernel(function)

    def call(*arguments: Any) -> Any:
        if not compiled.overloads:
            compiled.compile((LUMA, *map(numba.typeof, arguments[1:])))
            compiled.disable_compile()
        return compiled(*arguments)

    return call


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back whenever a kernel is not in the cache and has to be compiled."""

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            callback()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
