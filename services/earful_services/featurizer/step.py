"""A batch of comments becomes a few records of signatures."""

from collections.abc import Iterator

from earful.clock import stamp
from earful.intake.cloud_events import values_of
from earful.intake.records import parse_comments
from earful.signatures.featurizer import featurize
from earful.signatures.packing import Packed, pack
from earful.streaming.records import MAX_RECORD_BYTES, Outcome, Output, Record, Refusal, origin, traceparent
from earful.topics import Topics

# The more comments share a record, the fewer times each word is looked up.
PACK_BYTES = 4_500_000


class Featurizing:
    def __init__(self, topics: Topics) -> None:
        self._topic = topics.signatures

    async def __call__(self, records: list[Record]) -> Outcome:
        refusals: list[Refusal] = []
        packs = [packed for run in _runs(records) for packed in _packed(run, refusals)]
        return Outcome([Output(self._topic, [None] * len(packs), packs)], refusals)


def _runs(records: list[Record]) -> Iterator[list[Record]]:
    start = size = 0
    for row, record in enumerate(records):
        length = len(record.value or b"")
        if size and size + length > PACK_BYTES:
            yield records[start:row]
            start, size = row, 0
        size += length
    yield records[start:]


def _packed(records: list[Record], refusals: list[Refusal]) -> list[bytes]:
    comments, refused = parse_comments(values_of(records), lambda row: origin(records[row]))
    if refused:
        refusals += [Refusal.of(records[row], reason) for row, reason in refused.items()]
        records = [record for row, record in enumerate(records) if row not in refused]
    if not comments:
        return []
    times = [record.timestamp for record in records]
    for comment, time in zip(comments, times, strict=True):
        comment.received_at = stamp(time // 1000)
    traces = {row: trace for row, r in enumerate(records) if r.headers and (trace := traceparent(r.headers))}
    packed, middle = pack(Packed(featurize(comments), min(times), traces)), len(records) // 2
    # Signatures are about twice their comments' size, and at worst seven times.
    if len(packed) > MAX_RECORD_BYTES and middle:
        return _packed(records[:middle], refusals) + _packed(records[middle:], refusals)
    return [packed]
