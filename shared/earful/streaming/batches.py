"""From what Kafka sent to the batches that a step is given. Records are opened only when their turn comes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter

from aiokafka import TopicPartition

from earful.errors import Unusable
from earful.streaming.records import Record, Refusal
from earful.streaming.wire import Stored, stored_batches

MAX_RECORDS = 5000
MAX_UNPACKED_BYTES = 4 * 2**20

_value_of = attrgetter("value")


@dataclass(slots=True)
class Fetched:
    """Kafka's record batches for one partition, still compressed, less aborted ones and transaction markers."""

    partition: TopicPartition
    first_offset: int
    next_offset: int
    stored: list[Stored] = field(default_factory=list)

    def add(self, answer: bytes, aborted: Iterable[tuple[int, int]], end_offset: int) -> None:
        """`aborted` holds the producer and the first offset of each aborted transaction.

        A broker notes `end_offset` before it reads, so the answer may go on past it, with no gap.
        """
        upcoming = sorted(aborted, key=itemgetter(1), reverse=True)
        aborting = set()
        for stored in stored_batches(answer):
            if stored.is_sound and stored.base_offset <= end_offset:
                end_offset = max(end_offset, stored.next_offset)
            # A corrupt batch may claim any offsets, and must neither be fetched for ever nor hide later ones.
            self.next_offset = max(self.first_offset + 1, min(stored.next_offset, end_offset))
            while upcoming and upcoming[-1][1] <= stored.base_offset:
                aborting.add(upcoming.pop()[0])
            if not stored.is_transactional or not (stored.is_marker or stored.producer_id in aborting):
                self.stored.append(stored)
            elif stored.is_abort_marker:
                aborting.discard(stored.producer_id)


@dataclass(slots=True)
class Batch:
    """`offsets` are where to resume once the records are dealt with, and the corrupt ones too."""

    records: list[Record] = field(default_factory=list)
    corrupt: list[Refusal] = field(default_factory=list)
    offsets: dict[TopicPartition, int] = field(default_factory=dict)


def batches(answers: Iterable[Fetched], max_records: int = MAX_RECORDS) -> Iterator[Batch]:
    batch, unpacked_bytes = Batch(), 0
    for fetched in answers:
        for stored in fetched.stored:
            records = _opened(fetched, stored, batch.corrupt)
            if stored.is_compressed:
                unpacked_bytes += sum(map(len, filter(None, map(_value_of, records))))
            while len(records) > (room := max_records - len(batch.records)):
                batch.records += records[:room]
                del records[:room]
                batch.offsets[fetched.partition] = records[0].offset
                yield batch
                batch, unpacked_bytes = Batch(), 0
            batch.records += records
            if records and unpacked_bytes > MAX_UNPACKED_BYTES:
                batch.offsets[fetched.partition] = records[-1].offset + 1
                yield batch
                batch, unpacked_bytes = Batch(), 0
        batch.offsets[fetched.partition] = fetched.next_offset
    if batch.offsets:
        yield batch


def _opened(fetched: Fetched, stored: Stored, corrupt: list[Refusal]) -> list[Record]:
    topic, number = fetched.partition
    try:
        records = stored.records(topic, number)
    except Unusable as error:
        reason = f"a whole record batch: {error}"
        corrupt.append(Refusal(None, stored.data.tobytes(), (), topic, number, stored.base_offset, reason))
        return []
    if stored.base_offset < fetched.first_offset:
        records = [record for record in records if record.offset >= fetched.first_offset]
    if stored.is_sound:
        return records
    corrupt += [Refusal.of(record, "its record batch fails Kafka's checksum") for record in records]
    return []
