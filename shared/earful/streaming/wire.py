"""Kafka's record batches, read and written whole.

aiokafka's own codec costs several times as much: it makes objects for each record, and computes checksums in software.
"""

import random
import struct
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, Self

import google_crc32c
import msgspec
import numpy as np
from aiokafka import codec
from aiokafka.protocol.produce import ProduceRequest_v7

from earful.arrays import Bytes, Longs
from earful.errors import Unusable
from earful.streaming import transcoding
from earful.streaming.records import Output, Record, restore_replayed_times

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}

Pieces = Sequence[Any]
"""Buffers that stand for their concatenation, which is made only once, in the request."""

_ENCODERS: dict[int, Callable[[bytes], bytes]] = {
    1: lambda data: codec.gzip_encode(data, 1),
    2: codec.snappy_encode,
    3: lambda data: codec.lz4_encode(data, 1),
    4: codec.zstd_encode,
}
_DECODERS = {1: codec.gzip_decode, 2: codec.snappy_decode, 3: codec.lz4_decode, 4: codec.zstd_decode}
_FORMAT_VERSION = 2
_CODEC_BITS, _BROKER_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_ABORT_KEY = bytes(4)
_ALL_REPLICAS = -1
_REPLICATION_MS = 10_000

# A batch's header: offset, length, leader's epoch, format and checksum, and then what the checksum covers.
_FRONT, _CHECKED = struct.Struct(">qiibI"), struct.Struct(">hiqqqhii")
_HEADER = struct.Struct(_FRONT.format + _CHECKED.format[1:])
_UNCOUNTED_BYTES = 12
_RECORDS = msgspec.msgpack.Decoder(list[Record])


class Stored(NamedTuple):
    """A record batch as a broker sent it."""

    base_offset: int
    next_offset: int
    attributes: int
    base_ms: int
    producer_id: int
    record_count: int
    is_sound: bool
    data: Bytes

    @property
    def is_compressed(self) -> bool:
        return bool(self.attributes & _CODEC_BITS)

    @property
    def is_transactional(self) -> bool:
        return self.is_sound and bool(self.attributes & _TRANSACTIONAL)

    @property
    def is_marker(self) -> bool:
        return self.is_sound and bool(self.attributes & _CONTROL)

    @property
    def is_abort_marker(self) -> bool:
        return self.is_marker and any(marker.key == _ABORT_KEY for marker in self.records("", 0))

    def records(self, topic: str, partition: int) -> list[Record]:
        body = self.data[_HEADER.size :]
        if self.is_compressed:
            try:
                body = _array(_DECODERS[self.attributes & _CODEC_BITS](body.tobytes()))
            except Exception:  # each codec has errors of its own
                raise Unusable("it cannot be decompressed") from None
        prefix = _array(msgspec.msgpack.encode((topic, partition))[1:])
        own_times = not self.attributes & _BROKER_TIME
        rows, headers = transcoding.read_records(
            body, self.record_count, self.base_offset, self.base_ms, own_times, prefix
        )
        if headers == transcoding.MALFORMED:
            raise Unusable("its records are malformed")
        records = _RECORDS.decode(rows.data)
        if headers:
            restore_replayed_times(records)
        return records


def stored_batches(answer: bytes) -> Iterator[Stored]:
    """A broker cuts its answer short anywhere. The rest of that batch comes with the next."""
    data, start = _array(answer), 0
    while start + _HEADER.size <= len(answer):
        header = _HEADER.unpack_from(answer, start)
        offset, length, _, version, checksum, attributes, last, first_ms, last_ms, producer_id, _, _, count = header
        end = start + max(_UNCOUNTED_BYTES + length, _HEADER.size)
        if end > len(answer):
            return
        is_sound = version == _FORMAT_VERSION and checksum == _checksum([data[start + _FRONT.size : end]])
        base_ms = last_ms if attributes & _BROKER_TIME else first_ms
        yield Stored(offset, offset + last + 1, attributes, base_ms, producer_id, count, is_sound, data[start:end])
        start = end


def partitioned(output: Output, partition_count: int) -> Iterator[tuple[int, Bytes, Longs]]:
    """Each partition, with what `write_records` needs. Records without a key go together to any one."""
    headers = repeat(()) if output.headers is None else output.headers
    rows = _array(msgspec.msgpack.encode(list(zip(output.keys, output.values, headers, strict=False))))
    if partition_count == 1:
        yield 0, rows, transcoding.survey(rows, 1, 0)[0]
        return
    places, partitions = transcoding.survey(rows, partition_count, random.randrange(partition_count))
    for partition in np.flatnonzero(np.bincount(partitions)).tolist():
        yield partition, rows, places[partitions == partition]


def sealed(records: Pieces, count: int, codec_number: int, producer: tuple[int, int], sequence: int) -> Pieces:
    """The batch that holds these written records."""
    if codec_number:
        records = [_ENCODERS[codec_number](b"".join(records))]
    now_ms = time.time_ns() // 1_000_000
    checked = [_CHECKED.pack(codec_number, count - 1, now_ms, now_ms, *producer, sequence, count), *records]
    length = _FRONT.size - _UNCOUNTED_BYTES + size_bytes(checked)
    return [_FRONT.pack(0, length, -1, _FORMAT_VERSION, _checksum(checked)), *checked]


def size_bytes(pieces: Pieces) -> int:
    return sum(map(len, pieces))


class ProduceRequest(ProduceRequest_v7):  # type: ignore[misc]
    """Waits for all in-sync replicas. aiokafka's own encoding would copy every batch six times."""

    def __init__(self, batches: Mapping[str, Mapping[int, Pieces]]) -> None:
        self._batches = batches

    def prepare(self, _: object) -> Self:
        return self

    def encode(self) -> bytes:
        pieces = [struct.pack(">hhii", -1, _ALL_REPLICAS, _REPLICATION_MS, len(self._batches))]
        for topic, partitions in self._batches.items():
            pieces += [len(topic).to_bytes(2), topic.encode(), len(partitions).to_bytes(4)]
            for partition, batch in partitions.items():
                pieces += [struct.pack(">ii", partition, size_bytes(batch)), *batch]
        return b"".join(pieces)


def load_kernels() -> None:
    """So that they are not loaded, or compiled, in the middle of a request."""
    for _, rows, places in partitioned(Output("", [None], [None]), 1):
        records, count = transcoding.write_records(rows, places, 0, 0)
        next(stored_batches(b"".join(sealed([records], count, 0, (0, 0), 0)))).records("", 0)


def _array(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8)


def _checksum(pieces: Pieces) -> int:
    checksum = 0
    for piece in pieces:
        checksum = google_crc32c.extend(checksum, piece)
    return checksum
