"""Sixteen sums at a time, held in vector registers. Numba does not vectorise a loop as short as a table's row."""

from collections.abc import Callable
from typing import Any, Final

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES: Final = 16

_FLOATS: Final = ir.VectorType(ir.FloatType(), LANES)
_SHORTS: Final = ir.VectorType(ir.IntType(16), LANES)


class _SumsType(types.Type):  # type: ignore[misc]
    pass


_SUMS: Final = _SumsType("lanes")
register_model(_SumsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@_instruction
def no_sums(_: Any) -> Any:
    return _SUMS(), lambda *_: ir.Constant(_FLOATS, None)


@_instruction
def add_shorts(_: Any, table: Any, at: Any, sums: Any) -> Any:
    """`sums` plus the 16-bit integers that start `at` numbers into a contiguous table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shorts = builder.load(_address(context, builder, signature, arguments, _SHORTS), align=2)
        return builder.fadd(arguments[2], builder.sitofp(shorts, _FLOATS))

    return _SUMS(table, types.int64, _SUMS), generate


@_instruction
def add_scaled(_: Any, floats: Any, at: Any, factor: Any, sums: Any) -> Any:
    """`sums` plus `factor` times the floats that start `at` numbers into a contiguous table."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_FLOATS, None), arguments[2], ir.IntType(32)(0))
        factors = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))
        row = builder.load(_address(context, builder, signature, arguments, _FLOATS), align=4)
        return builder.fadd(arguments[3], builder.fmul(row, factors, flags=["contract"]), flags=["contract"])

    return _SUMS(floats, types.int64, types.float32, _SUMS), generate


@_instruction
def store_sums(_: Any, floats: Any, at: Any, sums: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _FLOATS), align=4)

    return types.void(floats, types.int64, _SUMS), generate


@_instruction
def copy_shorts(_: Any, table: Any, at: Any, source: Any, source_at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        read = types.void(*signature.args[2:])
        shorts = builder.load(_address(context, builder, read, arguments[2:], _SHORTS), align=2)
        builder.store(shorts, _address(context, builder, signature, arguments, _SHORTS), align=2)

    return types.void(table, types.int64, source, types.int64), generate
