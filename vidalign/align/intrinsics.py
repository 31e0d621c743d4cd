"""Machine operations that numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once, get_or_insert_function
from numba.extending import intrinsic

LANES = 32
WORDS = 512


@intrinsic
def two_pixels(_: Any, address: Any) -> Any:
    """Two neighbouring bytes in one load, the first in the low bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(16).as_pointer()), align=1)

    return types.uint16(types.int64), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start loading a cache line that will be needed soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], byte), word(0), word(3), word(1)])

    return types.void(types.int64), generate


@intrinsic
def add_lanes(_: Any, sums: Any, leaf: Any) -> Any:
    """Add the 32 int8 at one address to the 32 int32 at the other, in vector registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, narrow = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 8))
        total = builder.inttoptr(arguments[0], wide.as_pointer())
        values = builder.load(builder.inttoptr(arguments[1], narrow.as_pointer()), align=1)
        builder.store(builder.add(builder.load(total, align=4), builder.sext(values, wide)), total, align=4)

    return types.void(types.int64, types.int64), generate


@intrinsic
def stack_words(_: Any) -> Any:
    """Room for 512 uint32 on the stack, until the calling kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return alloca_once(builder, ir.IntType(32), size=WORDS)

    return types.CPointer(types.uint32)(), generate
