"""Kernels between Kafka's record format and MessagePack, which msgspec turns into objects and back with no Python.

A row to be written is `[key, value, headers]`; one that has been read is a `Record` as an array.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from earful.arrays import Bytes, Ints, Longs
from earful.compiled import inline, kernel, lean_kernel

MALFORMED = -1

_NIL, _BIN8, _BIN16, _BIN32, _INT64 = 0xC0, 0xC4, 0xC5, 0xC6, 0xD3
_FIXARRAY, _ARRAY16, _ARRAY32 = 0x90, 0xDC, 0xDD
_FIXSTR, _STR8, _STR16, _STR32 = 0xA0, 0xD9, 0xDA, 0xDB
_MURMUR_SEED, _MURMUR_MIX, _LOW_32 = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


@intrinsic  # type: ignore[untyped-decorator]
def _copy(_: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """memcpy. Numba's slice assignment is several times slower."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = [context.make_array(signature.args[n])(context, builder, values[n]) for n in (0, 2)]
        places = [builder.gep(array.data, [values[n]]) for array, n in zip(arrays, (1, 3), strict=True)]
        cgutils.raw_memcpy(builder, *places, values[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


@inline
def _byte(byte: Any) -> Any:
    """Signed and wide, as Numba would otherwise make a float of its sum with a signed number."""
    return np.int64(byte)


@inline
def _big_endian(data: Bytes, at: int, width: int) -> tuple[int, int]:
    number = 0
    for place in range(at, at + width):
        number = number << 8 | _byte(data[place])
    return number, at + width


@inline
def _put_tagged(out: Bytes, at: int, tag: int, number: int, width: int) -> int:
    out[at] = tag
    for place in range(width):
        out[at + width - place] = number >> (8 * place) & 0xFF
    return at + 1 + width


@lean_kernel
def _length(rows: Bytes, at: int) -> tuple[int, int]:
    """Of the MessagePack array, text or bytes at this place (-1 for nil), and where its content starts."""
    tag = _byte(rows[at])
    if tag in (_BIN8, _STR8):
        return _big_endian(rows, at + 1, 1)
    if tag in (_BIN16, _STR16, _ARRAY16):
        return _big_endian(rows, at + 1, 2)
    if tag in (_BIN32, _STR32, _ARRAY32):
        return _big_endian(rows, at + 1, 4)
    if _FIXARRAY <= tag < _NIL:
        return tag - (_FIXARRAY if tag < _FIXSTR else _FIXSTR), at + 1
    if tag != _NIL:
        raise TypeError("keys, values and headers must be bytes or None")
    return -1, at + 1


@inline
def _is_array(tag: int) -> bool:
    return _FIXARRAY <= tag < _FIXSTR or tag in (_ARRAY16, _ARRAY32)


@inline
def _varint_size(number: int) -> int:
    zigzag, size = (number << 1) ^ (number >> 63), 1
    while zigzag > 0x7F:
        zigzag, size = zigzag >> 7, size + 1
    return size


@inline
def _put_varint(out: Bytes, at: int, number: int) -> int:
    zigzag = (number << 1) ^ (number >> 63)
    while zigzag > 0x7F:
        out[at] = zigzag & 0x7F | 0x80
        zigzag, at = zigzag >> 7, at + 1
    out[at] = zigzag
    return at + 1


@lean_kernel
def _varint(data: Bytes, at: int) -> tuple[int, int]:
    """The number and the place after it, which is past the end if the number is cut short."""
    zigzag = 0
    for shift in range(0, 70, 7):
        if at >= len(data):
            break
        byte, at = _byte(data[at]), at + 1
        zigzag |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (zigzag >> 1 & 0x7FFFFFFFFFFFFFFF) ^ -(zigzag & 1), at
    return 0, len(data) + 1


@lean_kernel
def _murmur2(data: Bytes, start: int, size: int) -> int:
    """The hash by which Kafka's Java producer chooses a key's partition."""
    mixed, tail = _MURMUR_SEED ^ size, start + size // 4 * 4
    for at in range(start, tail, 4):
        word = 0
        for place in range(4):
            word |= _byte(data[at + place]) << 8 * place
        word = word * _MURMUR_MIX & _LOW_32
        mixed = (mixed * _MURMUR_MIX ^ (word ^ word >> 24) * _MURMUR_MIX) & _LOW_32
    for place in range(size % 4):
        mixed ^= _byte(data[tail + place]) << 8 * place
    if size % 4:
        mixed = mixed * _MURMUR_MIX & _LOW_32
    mixed = (mixed ^ mixed >> 13) * _MURMUR_MIX & _LOW_32
    return (mixed ^ mixed >> 15) & 0x7FFFFFFF


@kernel
def survey(rows: Bytes, partition_count: int, keyless_partition: int) -> tuple[Longs, Ints]:
    """For each row: its number, its place and the size of its fields in Kafka's format; and its partition."""
    count, at = _length(rows, 0)
    places, partitions = np.empty((count, 3), np.int64), np.full(count, keyless_partition, np.int32)
    for row in range(count):
        at += 1
        places[row, 0], places[row, 1] = row, at
        field, fields, total = 0, 3, 0
        while field < fields:
            if field > 2 and field % 2:
                if rows[at] != _FIXARRAY + 2:
                    raise TypeError("a header must be a name and a value")
                at += 1
            if _is_array(rows[at]) != (field == 2):
                raise TypeError("keys and values must be bytes or None, and headers a sequence")
            size, at = _length(rows, at)
            total += _varint_size(size)
            if field == 2:
                fields += 2 * size
            elif size >= 0:
                if field == 0 and partition_count > 1:
                    partitions[row] = _murmur2(rows, at, size) % partition_count
                total, at = total + size, at + size
            field += 1
        places[row, 2] = total
    return places, partitions


@kernel
def write_records(rows: Bytes, places: Longs, first_number: int, room_bytes: int) -> tuple[Bytes, int]:
    """As many of the surveyed rows as fit, in Kafka's format, and their count. A batch's first always fits."""
    count = total = 0
    while count < len(places):
        size = 2 + _varint_size(first_number + count) + places[count, 2]
        if total + size > room_bytes and first_number + count:
            break
        count, total = count + 1, total + size + _varint_size(size)
    out, to = np.empty(total, np.uint8), 0
    for row in range(count):
        to = _put_varint(out, to, 2 + _varint_size(first_number + row) + places[row, 2])
        out[to] = out[to + 1] = 0  # no attributes, and the batch's own time
        to = _put_varint(out, to + 2, first_number + row)
        field, fields, at = 0, 3, places[row, 1]
        while field < fields:
            size, at = _length(rows, at + (field > 2 and field % 2 == 1))
            to = _put_varint(out, to, size)
            if field == 2:
                fields += 2 * size
            elif size > 0:
                _copy(out, to, rows, at, size)
                to, at = to + size, at + size
            field += 1
    return out, count


@kernel
def read_records(
    data: Bytes, count: int, base_offset: int, base_ms: int, has_own_times: bool, prefix: Bytes
) -> tuple[Bytes, int]:
    """A batch's records as rows that each start with `prefix`, and their count of headers, or else MALFORMED."""
    if not 0 <= count <= len(data):
        return np.empty(0, np.uint8), MALFORMED
    out = np.empty(5 + len(data) + count * (len(prefix) + 34), np.uint8)
    to, at, all_headers = _put_tagged(out, 0, _ARRAY32, count, 4), 0, 0
    for row in range(count):
        _, at = _varint(data, at)
        later_ms, at = _varint(data, at + 1)
        number, at = _varint(data, at)
        start, out[to] = to, _FIXARRAY + 6
        _copy(out, to + 1, prefix, 0, len(prefix))
        to = _put_tagged(out, to + 1 + len(prefix), _INT64, base_offset + number, 8)
        to = _put_tagged(out, to, _INT64, base_ms + later_ms * has_own_times, 8)
        field, fields = 0, 3
        while field < fields:
            size, at = _varint(data, at)
            is_name = field > 2 and field % 2 == 1
            if size > len(data) - at or size < (0 if is_name or field == 2 else -1) or at > len(data):
                return out, MALFORMED
            if field == 2 and size:
                needed = to + 5 + 11 * size + len(data) - at + (count - row) * (len(prefix) + 34)
                if needed > len(out):
                    out = np.concatenate((out[:to], np.empty(2 * needed - to, np.uint8)))
                out[start], fields, all_headers = _FIXARRAY + 7, fields + 2 * size, all_headers + size
                to = _put_tagged(out, to, _ARRAY32, size, 4)
            elif size < 0:
                to = _put_tagged(out, to, _NIL, 0, 0)
            elif field != 2:
                if is_name:
                    to = _put_tagged(out, to, _FIXARRAY + 2, 0, 0)
                to = _put_tagged(out, to, _STR32 if is_name else _BIN32, size, 4)
                _copy(out, to, data, at, size)
                # Kafka does not check that a name is UTF-8, and one that is not must not spoil the whole batch.
                for place in range(to, to + size * is_name):
                    out[place] = out[place] if out[place] < 0x80 else ord("?")
                to, at = to + size, at + size
            field += 1
    return out[:to], all_headers if at == len(data) else MALFORMED
