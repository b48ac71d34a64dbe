"""The innermost loop of the convolution, in LLVM's portable vector types.

Numba widens small integers before it adds them, which leaves its own loops half as fast as these 8-bit ones.
"""

from typing import Any, Final

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

FILTERS: Final = 128
# These keep an activation and a place within 8 bits, and a run's sum within 16.
LARGEST_AMOUNT: Final = 63
RUN_PIECES: Final = 126

# The filters are pooled half at a time, which keeps the running results in the processor's registers.
_LANES: Final = 64
_BYTE, _SHORT, _WORD = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_BYTES, _PAIRS, _SHORTS = (
    ir.VectorType(_BYTE, _LANES),
    ir.VectorType(_SHORT, _LANES // 2),
    ir.VectorType(_SHORT, _LANES),
)
_INTERLEAVED: Final = [lane // 2 + lane % 2 * (_LANES // 2) for lane in range(_LANES)]


def _pool_run(typing: Any, table: Any, pieces: Any, first: Any, last: Any, earlier: Any, pooled: Any) -> Any:
    """Pool the windows that end on `pieces[first:last]`. `earlier` is the piece before those.

    A window's activations are `max(table[earlier, :FILTERS] + table[later, FILTERS:], 0)`. The three rows of the
    16-bit `pooled` get each filter's greatest activation, its sum of them, and where the greatest came from: the
    place, counted from `first`, of the piece that added more to it.
    """
    return types.void(table, pieces, types.intp, types.intp, types.intp, pooled), _emit


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    table, pieces, pooled = (
        context.make_array(signature.args[at])(context, builder, arguments[at]).data for at in (0, 1, 5)
    )
    _, _, first, last, earlier, _ = arguments
    index = first.type

    def every(kind: Any, value: int) -> Any:
        return ir.Constant(kind, [value] * kind.count)

    def lanes_at(data: Any, offset: Any, kind: Any) -> Any:
        return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())

    def amounts(piece: Any, column: int) -> Any:
        offset = builder.add(builder.mul(piece, index(2 * FILTERS)), index(column))
        return builder.load(lanes_at(table, offset, _BYTES), align=1)

    for one in range(0, FILTERS, _LANES):
        starts = [earlier, *(every(kind, 0) for kind in (_BYTES, _BYTES, _BYTES, _PAIRS, _PAIRS))]
        state = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range_slice(builder, first, last, index(1)) as (at, _):
            previous, place, greatest, places, wrapped, odd = map(builder.load, state)
            piece = builder.zext(builder.load(builder.gep(pieces, [at])), index)
            before, here = amounts(previous, one), amounts(piece, FILTERS + one)
            total = builder.add(before, here)
            activation = builder.select(builder.icmp_signed(">", total, every(_BYTES, 0)), total, every(_BYTES, 0))
            source = builder.add(place, builder.sext(builder.icmp_signed(">", before, here), _BYTES))
            higher, pairs = builder.icmp_signed(">", activation, greatest), builder.bitcast(activation, _PAIRS)
            updated = (
                piece,
                builder.add(place, every(_BYTES, 1)),
                builder.select(higher, activation, greatest),
                builder.select(higher, source, places),
                # Adding bytes two at a time spares widening them. The even ones' sums are recovered after the loop.
                builder.add(wrapped, pairs),
                builder.add(odd, builder.lshr(pairs, every(_PAIRS, 8))),
            )
            for slot, value in zip(state, updated, strict=True):
                builder.store(value, slot)
        _, _, greatest, places, wrapped, odd = map(builder.load, state)
        even = builder.sub(wrapped, builder.shl(odd, every(_PAIRS, 8)))
        sums = builder.shuffle_vector(even, odd, ir.Constant(ir.VectorType(_WORD, _LANES), _INTERLEAVED))
        for row, values in enumerate((builder.sext(greatest, _SHORTS), sums, builder.sext(places, _SHORTS))):
            builder.store(values, lanes_at(pooled, index(row * FILTERS + one), _SHORTS), align=1)


pool_run = intrinsic(_pool_run)
