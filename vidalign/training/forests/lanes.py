"""The one machine operation in which fitting the leaves spends its time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

FLOATS = 16


@intrinsic
def add_floats(_: Any, target: Any, source: Any) -> Any:
    """Add the 16 float32 at one address to those at another. A loop would first check that they do not overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = (builder.inttoptr(at, ir.VectorType(ir.FloatType(), FLOATS).as_pointer()) for at in arguments)
        builder.store(builder.fadd(builder.load(target, align=4), builder.load(source, align=4)), target, align=4)

    return types.void(types.int64, types.int64), generate
