"""Bringing memory into the processor's cache ahead of its use. Kernels that look words up mostly wait for it."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from earful.arrays import CACHE_LINE_BYTES
from earful.compiled import inline

# This many cache lines come in order in the time that one scattered read waits.
_LINES_A_MISS = 4


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start bringing a contiguous array's number `at` into the cache, and do not wait. Any `at` is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, word = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *map(word, (0, 3, 1))])

    return numba.void(array, numba.int64), generate


@inline
def warm(table: Any, reads: int) -> None:
    """Before this many scattered reads, fetch a whole table in order, if that is quicker than missing the cache."""
    step = CACHE_LINE_BYTES // table.itemsize
    for at in range(0, table.size if table.size < _LINES_A_MISS * step * reads else 0, step):
        prefetch(table, at)
