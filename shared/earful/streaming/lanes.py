"""The records waiting for one partition. Those of concurrent callers travel together, in the order they came."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import count, repeat
from typing import Any

from aiokafka.record.default_records import DefaultRecordBatchBuilder

from earful.streaming.records import NO_POSITION, Output, Refusal

# Under Kafka's default limit, so that topics made by others take every batch of ordinary records.
BATCH_BYTES = 900_000
BATCH_RECORDS = 8192

_FORMAT_VERSION = 2
_SEQUENCE_LIMIT = 2**31


@dataclass(slots=True)
class Delivery:
    """One caller's records. Cancelling `done` withdraws those that Kafka does not have yet."""

    waiting: int = 0
    refusals: list[Refusal] = field(default_factory=list)
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def settle(self, records: int) -> None:
        self.waiting -= records
        if not self.waiting and not self.done.done():
            self.done.set_result(None)


@dataclass(slots=True)
class Parcel:
    """The part of a delivery that goes to one partition. Rows before `start` are settled."""

    delivery: Delivery
    output: Output
    start: int = 0

    def rows(self, limit: int | None = None) -> Output:
        output, rows = self.output, slice(self.start, limit and self.start + limit)
        return Output(output.topic, output.keys[rows], output.values[rows], output.headers and output.headers[rows])


class Lane:
    """One batch is out at a time, and is sent again unchanged until Kafka answers, so that it is never stored twice."""

    def __init__(self, codec: int) -> None:
        self.parcels: deque[Parcel] = deque()
        self.producer: tuple[int, int] | None = None
        self._codec = codec
        self._sequence = 0
        self._record_limit = BATCH_RECORDS
        self._batch: bytearray | None = None
        self._carried: list[int] = []

    def batch(self) -> bytearray:
        if self._batch is None:
            assert self.producer
            builder = DefaultRecordBatchBuilder(
                _FORMAT_VERSION, self._codec, 0, *self.producer, self._sequence, BATCH_BYTES
            )
            self._carried, total = [], 0
            for parcel in self.parcels:
                rows = parcel.rows(self._record_limit - total)
                self._carried.append(_append(builder, rows, total))
                total += self._carried[-1]
                if total == self._record_limit or self._carried[-1] < len(rows.values):
                    break
            self._batch = builder.build()
        return self._batch

    def acknowledge(self) -> None:
        self._sequence = (self._sequence + sum(self._carried)) % _SEQUENCE_LIMIT
        self._record_limit = min(2 * self._record_limit, BATCH_RECORDS)
        self._batch = None
        for records in self._carried:
            self._settle(records)

    def narrow(self, reason: str) -> None:
        """Kafka will never take this batch. Halves are tried, until the record at fault is alone and is refused."""
        self._batch = None
        if sum(self._carried) > 1:
            self._record_limit = sum(self._carried) // 2
        else:
            self.parcels[0].delivery.refusals += refusals_of(self.parcels[0].rows(1), reason)
            self._settle(1)

    def start_afresh(self) -> None:
        """What Kafka holds under this lane's sequence numbers is unknown, so it needs a new producer id."""
        self.producer, self._sequence, self._batch = None, 0, None

    def take_parcels(self) -> deque[Parcel]:
        parcels, self.parcels = self.parcels, deque()
        self.start_afresh()
        return parcels

    def drop_withdrawn(self) -> None:
        wanted = [not parcel.delivery.done.done() for parcel in self.parcels]
        if all(wanted):
            return
        out = 0 if self._batch is None else len(self._carried)
        if any(wanted[:out]):
            wanted[:out] = repeat(True, out)
        elif out:
            self.start_afresh()
        self.parcels = deque(parcel for parcel, keep in zip(self.parcels, wanted, strict=True) if keep)

    def _settle(self, records: int) -> None:
        parcel = self.parcels[0]
        parcel.start += records
        parcel.delivery.settle(records)
        if parcel.start == len(parcel.output.values):
            self.parcels.popleft()


def refusals_of(output: Output, reason: str) -> list[Refusal]:
    rows = zip(output.keys, output.values, output.headers or [()] * len(output.values), strict=True)
    return [Refusal(*row, output.topic, NO_POSITION, NO_POSITION, reason) for row in rows]


def _append(builder: Any, rows: Output, first_offset: int) -> int:
    """Add rows until the batch is full, with no Python for each, and say how many went in."""
    offsets = count(first_offset)
    headers = repeat([]) if rows.headers is None else map(list, rows.headers)
    if all(map(builder.append, offsets, repeat(time.time_ns() // 1_000_000), rows.keys, rows.values, headers)):
        return len(rows.values)
    return next(offsets) - first_offset - 1
