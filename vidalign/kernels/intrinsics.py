"""Machine operations that numba has no words for, or only words that are slow to compile."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once, alloca_once_value, for_range, get_or_insert_function, unpack_tuple
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

CACHE_LINE = 64  # bytes
LANES = 32
WORDS = 512


@intrinsic
def two_pixels(_: Any, address: Any) -> Any:
    """Two neighbouring bytes in one load, the first in the low bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(16).as_pointer()), align=1)

    return types.uint16(types.int64), generate


@intrinsic
def times(_: Any, first: Any, second: Any) -> Any:
    """The product of two complex numbers. numba's `*` provides for infinities, which is slow to compile."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (context.make_complex(builder, first, value) for value in arguments)
        product = context.make_complex(builder, first)
        product.real = builder.fsub(builder.fmul(a.real, b.real), builder.fmul(a.imag, b.imag))
        product.imag = builder.fadd(builder.fmul(a.real, b.imag), builder.fmul(a.imag, b.real))
        return product._getvalue()

    return first(first, first), generate


@intrinsic
def least(typing: Any, first: Any, second: Any) -> Any:
    """As `min`, which numba compiles anew for each pair of types. A NaN gives `second`."""
    return _chosen_by(operator.lt, typing.unify_types(first, second))


@intrinsic
def most(typing: Any, first: Any, second: Any) -> Any:
    """The same for `max`."""
    return _chosen_by(operator.gt, typing.unify_types(first, second))


def _chosen_by(comparison: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compare = context.get_function(comparison, types.boolean(kind, kind))
        return builder.select(compare(builder, arguments), *arguments)

    return kind(kind, kind), generate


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
def sum_lanes(_: Any, sums: Any, start: Any, places: Any, count: Any) -> Any:
    """Add up `count` runs of 32 int8, each at its place after `start`, in vector registers. `sums` gets 32 int32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, start, places, count = arguments
        wide, narrow = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 8))
        total = alloca_once_value(builder, wide([0] * LANES))
        with for_range(builder, count) as loop:
            address = builder.add(start, builder.zext(builder.load(builder.gep(places, [loop.index])), start.type))
            values = builder.load(builder.inttoptr(address, narrow.as_pointer()), align=1)
            builder.store(builder.add(builder.load(total), builder.sext(values, wide)), total)
        builder.store(builder.load(total), builder.inttoptr(sums, wide.as_pointer()), align=4)

    return types.void(types.int64, types.int64, types.CPointer(types.uint32), types.int64), generate


@intrinsic
def stack_words(_: Any) -> Any:
    """Room for 512 uint32 on the stack, until the calling kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return alloca_once(builder, ir.IntType(32), size=WORDS)

    return types.CPointer(types.uint32)(), generate


@intrinsic
def pointer(_: Any, address: Any, dtype: Any) -> Any:
    """To values of a numpy type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(dtype.instance_type)(types.int64, dtype), generate


@intrinsic
def array_at(_: Any, address: Any, dtype: Any, shape: Any) -> Any:
    """A contiguous array that owns nothing, as `numba.carray` gives but a lean kernel may not."""
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, sides = context.make_array(kind)(context, builder), unpack_tuple(builder, arguments[2])
        strides = [context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
        for side in sides[:0:-1]:
            strides.insert(0, builder.mul(strides[0], side))
        data = builder.inttoptr(arguments[0], array.data.type)
        populate_array(array, data, sides, strides, itemsize=strides[-1], meminfo=None)
        return array._getvalue()

    return kind(types.int64, dtype, types.UniTuple(types.intp, len(shape))), generate


@intrinsic
def block_sums(_: Any, first: Any, second: Any, stride: Any) -> Any:
    """Of the 8 x 8 float32 at two addresses: the sums of each, of each one's squares, and of their products."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number, line = ir.FloatType(), ir.VectorType(ir.FloatType(), 8)
        totals = [line([0.0] * 8)] * 5
        for row in range(8):
            offset = builder.mul(arguments[2], arguments[2].type(row))
            p, q = (
                builder.load(builder.inttoptr(builder.add(start, offset), line.as_pointer()), align=4)
                for start in arguments[:2]
            )
            terms = p, q, builder.fmul(p, p), builder.fmul(q, q), builder.fmul(p, q)
            totals = [builder.fadd(total, term) for total, term in zip(totals, terms, strict=True)]
        add_up = get_or_insert_function(
            builder.module, ir.FunctionType(number, [number, line]), "llvm.vector.reduce.fadd.v8f32"
        )
        sums = [builder.call(add_up, [number(0), total], fastmath=("reassoc",)) for total in totals]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.float32, 5)(types.int64, types.int64, types.int64), generate


@intrinsic
def stream_lanes(_: Any, target: Any, source: Any) -> Any:
    """Copy 32 bytes to an address that is a multiple of 32, past the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = (builder.inttoptr(at, ir.VectorType(ir.IntType(8), LANES).as_pointer()) for at in arguments)
        store = builder.store(builder.load(source, align=1), target, align=LANES)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(types.int64, types.int64), generate
