"""The records waiting for one partition. Those of concurrent callers travel together, in the order they came."""

import asyncio
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import repeat

from earful.arrays import Bytes, Longs
from earful.streaming import wire
from earful.streaming.records import NO_POSITION, Output, Refusal
from earful.streaming.transcoding import write_records

# Under Kafka's default limit, so that topics made by others take every batch of ordinary records.
BATCH_BYTES = 900_000
BATCH_RECORDS = 2**16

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
    """The part of an output that goes to one partition. `places` says where its unsettled rows are in `rows`."""

    delivery: Delivery
    output: Output
    rows: Bytes
    places: Longs

    def refuse(self, records: int, reason: str) -> None:
        self.delivery.refusals += refusals_of(self.output, reason, self.places[:records, 0].tolist())
        self.settle(records)

    def settle(self, records: int) -> None:
        self.places = self.places[records:]
        self.delivery.settle(records)


class Lane:
    """One batch is out at a time, and is sent again unchanged until Kafka answers, so that it is never stored twice."""

    def __init__(self, codec: int) -> None:
        self.parcels: deque[Parcel] = deque()
        self.producer: tuple[int, int] | None = None
        self._codec = codec
        self._sequence = 0
        self._record_limit = BATCH_RECORDS
        self._batch: wire.Pieces | None = None
        self._carried: list[int] = []

    def batch(self) -> wire.Pieces:
        if self._batch is None:
            assert self.producer
            records, self._carried, total, room_bytes = [], [], 0, BATCH_BYTES
            for parcel in self.parcels:
                places = parcel.places[: self._record_limit - total]
                written, count = write_records(parcel.rows, places, total, room_bytes)
                if count:
                    records.append(written)
                    self._carried.append(count)
                    total, room_bytes = total + count, room_bytes - len(written)
                if count < len(parcel.places):
                    break
            self._batch = wire.sealed(records, total, self._codec, self.producer, self._sequence)
        return self._batch

    def acknowledge(self) -> None:
        self._sequence = (self._sequence + sum(self._carried)) % _SEQUENCE_LIMIT
        self._record_limit = min(2 * self._record_limit, BATCH_RECORDS)
        self._batch = None
        for records in self._carried:
            self.parcels[0].settle(records)
            self._drop_settled()

    def narrow(self, reason: str) -> None:
        """Kafka will never take this batch. Halves are tried, until the record at fault is alone and is refused."""
        self._batch = None
        if sum(self._carried) > 1:
            self._record_limit = sum(self._carried) // 2
        else:
            self.parcels[0].refuse(1, reason)
            self._drop_settled()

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

    def _drop_settled(self) -> None:
        if not len(self.parcels[0].places):
            self.parcels.popleft()


def refusals_of(output: Output, reason: str, rows: Iterable[int]) -> list[Refusal]:
    place = (output.topic, NO_POSITION, NO_POSITION)
    return [
        Refusal(output.keys[row], output.values[row], output.headers[row] if output.headers else (), *place, reason)
        for row in rows
    ]
