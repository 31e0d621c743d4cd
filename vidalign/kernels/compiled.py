"""Compiles kernels with numba."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import event

# One type for contiguous, padded and read-only planes, which would otherwise each be compiled.
LUMA = numba.types.Array(numba.uint8, 2, "A", readonly=True)
# No "nnan" or "ninf": a bad value must still fail its bounds check.
FAST = {"contract", "reassoc", "nsz", "arcp"}
OPTIONS = {"nogil": True, "fastmath": FAST, "error_model": "numpy", "no_cfunc_wrapper": True}

Kernel = Callable[..., Any]


@cache
def cache_key() -> str:
    """A digest of the processor, and of every source file that holds kernels.

    numba alone keeps all processors' code under one index, which two machines that compile at once can mix up. It also
    watches only a kernel's own file, and so misses an edit to a callee in another.
    """
    processor = numba.config.CPU_NAME or binding.get_host_cpu_name()
    features = numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()
    digest = hashlib.sha256(f"{binding.get_process_triple()} {processor} {features}".encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = file.read_bytes()
        if b"from vidalign.kernels.compiled import" in source or b"from numba" in source:
            digest.update(source)
    return digest.hexdigest()[:12]


def kernel(function: Kernel, **more_options: bool) -> Kernel:
    """Compile on first use, without the GIL, cached on disk where there is a folder to write to."""
    function.__qualname__ += f"_{cache_key()}"  # numba names a kernel's cache files after this.
    options = OPTIONS | more_options
    try:
        compiled: Kernel = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Both the install and the home folder are read-only.
        compiled = numba.njit(**options)(function)
    return compiled


def lean_kernel(function: Kernel) -> Kernel:
    """A kernel that makes no array. Without the counting of references, it compiles sooner and costs less to call."""
    return kernel(function, _nrt=False)


def inner_kernel(function: Kernel) -> Kernel:
    """A lean kernel that only other kernels call, so it needs neither an entry for Python nor a cache of its own."""
    options = OPTIONS | {"_nrt": False, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def luma_kernel(function: Kernel) -> Kernel:
    """A lean kernel for Python, whose first argument is any luma plane. The first call fixes the other types."""
    compiled: Any = lean_kernel(function)

    def call(*arguments: Any) -> Any:
        if not compiled.overloads:
            compiled.compile((LUMA, *map(numba.typeof, arguments[1:])))
            compiled.disable_compile()
        return compiled(*arguments)

    return call


@contextmanager
def around_compiling(context: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
    """Enter a new context whenever a kernel is not in the cache and has to be compiled. They nest, as kernels do."""
    entered: list[ExitStack] = []

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            entered.append(stack := ExitStack())
            stack.enter_context(context())

        def on_end(self, _: object) -> None:
            entered.pop().close()

    with event.install_listener("numba:compile", Listener()):
        yield
