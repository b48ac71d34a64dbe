"""Text eight bytes at a time, in little-endian 64-bit integers. It spares a loop's branch for every letter."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from earful.compiled import inline

# Reads and writes may pass an array's last used byte by this much.
SLACK_BYTES = 16

_ONES = np.uint64(0x0101010101010101)
_TOPS = np.uint64(0x8080808080808080)
CASE_BITS = np.uint64(0x2020202020202020)
# Row n keeps the first n of sixteen bytes.
FIRST_BYTES = np.tril(np.full((17, 16), 0xFF, np.uint8), -1).view(np.uint64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), context.get_value_type(types.uint64).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load_eight(_: Any, array: Any, at: Any) -> Any:
    return types.uint64(array, types.int64), lambda c, b, s, a: b.load(_address(c, b, s, a), align=1)


@intrinsic  # type: ignore[untyped-decorator]
def store_eight(_: Any, array: Any, at: Any, eight: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.int64, types.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda c, b, s, a: b.ctpop(a[0])


@intrinsic  # type: ignore[untyped-decorator]
def trailing_zeros(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda c, b, s, a: b.cttz(a[0], c.get_constant(types.boolean, False))


@inline
def non_letters(eight: np.uint64) -> np.uint64:
    """The top bit of each byte that is not an ASCII letter."""
    lower = (eight | CASE_BITS) & ~_TOPS
    from_a, past_z = lower + _ONES * np.uint64(0x80 - 0x61), lower + _ONES * np.uint64(0x80 - 0x7B)
    return (~from_a | past_z | eight) & _TOPS


@inline
def until(low: np.uint64, high: np.uint64) -> int:
    """How many of sixteen bytes come before the first that has a bit set."""
    first, second = trailing_zeros(low), trailing_zeros(high)
    return int(first + (second & -(first >> 6)) >> 3)
