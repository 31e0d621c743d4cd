"""The products of a small network's layer, in the processor's integer vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once_value, for_range
from numba.extending import intrinsic

from vidalign.kernels.intrinsics import LANES

PART = 8  # sums in one register


@intrinsic
def weigh_pairs(_: Any, sums: Any, weights: Any, inputs: Any, pairs: Any) -> Any:
    """32 int32 sums of (pairs, 32, 2) int8 weights times (pairs, 2) int16 inputs. All three are addresses.

    x86 multiplies and adds a pair in one instruction, which the compiler finds in this form.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, weights, inputs, pairs = arguments

        def vector(bits: int, count: int) -> Any:
            return ir.VectorType(ir.IntType(bits), count)

        def at(address: Any, offset: Any, kind: Any) -> Any:
            return builder.inttoptr(builder.add(address, offset), kind.as_pointer())

        def picked(values: Any, places: Any) -> Any:
            return builder.shuffle_vector(values, values, vector(32, len(places))(list(places)))

        totals = [alloca_once_value(builder, vector(32, PART)([0] * PART)) for _ in range(LANES // PART)]
        with for_range(builder, pairs) as loop:
            pair = builder.load(at(inputs, builder.mul(loop.index, pairs.type(4)), vector(32, 1)), align=2)
            both = builder.sext(builder.bitcast(picked(pair, [0] * PART), vector(16, 2 * PART)), vector(32, 2 * PART))
            row = builder.add(weights, builder.mul(loop.index, pairs.type(2 * LANES)))
            for part, total in enumerate(totals):
                narrow = builder.load(at(row, pairs.type(2 * PART * part), vector(8, 2 * PART)), align=1)
                products = builder.mul(builder.sext(narrow, both.type), both)
                added = builder.add(*(picked(products, range(first, 2 * PART, 2)) for first in (0, 1)))
                builder.store(builder.add(builder.load(total), added), total)
        for part, total in enumerate(totals):
            builder.store(builder.load(total), at(sums, pairs.type(4 * PART * part), vector(32, PART)), align=4)

    return types.void(types.int64, types.int64, types.int64, types.int64), generate
