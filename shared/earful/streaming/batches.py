"""From what Kafka sent to the batches that a step is given. Records are opened only when their turn comes."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any

from aiokafka import TopicPartition
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from earful.streaming.records import Record, Refusal, restore_replayed_times

MAX_RECORDS = 5000
MAX_UNPACKED_BYTES = 4 * 2**20

_value_of = attrgetter("value")


@dataclass(slots=True)
class Fetched:
    """Kafka's record batches for one partition, still compressed, less aborted ones and transaction markers."""

    partition: TopicPartition
    first_offset: int
    next_offset: int
    stored: deque[Any]

    @classmethod
    def of(cls, partition: TopicPartition, first_offset: int, answer: Any, aborted: list[tuple[int, int]]) -> "Fetched":
        fetched = cls(partition, first_offset, first_offset, deque())
        upcoming = sorted(aborted, key=itemgetter(1), reverse=True)
        aborting = set()
        while stored := answer.next_batch():
            fetched.next_offset = max(fetched.next_offset, stored.next_offset)
            while upcoming and upcoming[-1][1] <= stored.base_offset:
                aborting.add(upcoming.pop()[0])
            if stored.is_control_batch:
                if any(ControlRecord.parse(marker.key) == ABORT_MARKER for marker in stored):
                    aborting.discard(stored.producer_id)
            elif not (stored.is_transactional and stored.producer_id in aborting):
                fetched.stored.append(stored)
        return fetched


@dataclass(slots=True)
class Batch:
    """`offsets` are where to resume once the records are dealt with, and the corrupt ones too."""

    records: list[Record] = field(default_factory=list)
    corrupt: list[Refusal] = field(default_factory=list)
    offsets: dict[TopicPartition, int] = field(default_factory=dict)


def batches(answers: Iterable[Fetched], max_records: int = MAX_RECORDS) -> Iterator[Batch]:
    batch, unpacked_bytes = Batch(), 0
    for fetched in answers:
        while fetched.stored:
            stored = fetched.stored.popleft()
            records = _opened(fetched, stored, batch.corrupt)
            if stored.compression_type:
                unpacked_bytes += sum(map(len, filter(None, map(_value_of, records))))
            while len(records) > (room := max_records - len(batch.records)):
                batch.records += records[:room]
                del records[:room]
                batch.offsets[fetched.partition] = records[0].offset
                yield batch
                batch, unpacked_bytes = Batch(), 0
            batch.records += records
            if unpacked_bytes > MAX_UNPACKED_BYTES:
                batch.offsets[fetched.partition] = stored.next_offset
                yield batch
                batch, unpacked_bytes = Batch(), 0
        batch.offsets[fetched.partition] = fetched.next_offset
    if batch.offsets:
        yield batch


def _opened(fetched: Fetched, stored: Any, corrupt: list[Refusal]) -> list[Record]:
    topic, partition = fetched.partition
    try:
        is_sound = stored.validate_crc()
        records = [Record(topic, partition, r.offset, r.timestamp, r.key, r.value, r.headers or ()) for r in stored]
    except Exception:  # each codec has errors of its own
        reason = f"the record batch at offsets {stored.base_offset} to {stored.next_offset - 1} cannot be read"
        corrupt.append(Refusal(None, None, (), topic, partition, stored.base_offset, reason))
        return []
    if stored.base_offset < fetched.first_offset:
        records = [record for record in records if record.offset >= fetched.first_offset]
    if is_sound:
        restore_replayed_times(records)
        return records
    corrupt += [Refusal.of(record, "its record batch fails Kafka's checksum") for record in records]
    return []
