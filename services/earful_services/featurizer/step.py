"""A batch of comments becomes a few records of signatures."""

from collections.abc import Iterator

from earful.clock import stamp
from earful.intake.cloud_events import values_of
from earful.intake.records import parse_comments
from earful.signatures.featurizer import featurize
from earful.signatures.packing import Packed, pack
from earful.streaming.records import Outcome, Output, Record, Refusal, origin, traceparent
from earful.topics import Topics

# A record of signatures is about twice its comments' size, and at worst seven times.
PACK_BYTES = 1_000_000


class Featurizing:
    def __init__(self, topics: Topics) -> None:
        self._topic = topics.signatures

    async def __call__(self, records: list[Record]) -> Outcome:
        refusals: list[Refusal] = []
        packs = [packed for run in _runs(records) if (packed := _packed(run, refusals))]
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


def _packed(records: list[Record], refusals: list[Refusal]) -> bytes | None:
    comments, refused = parse_comments(values_of(records), lambda row: origin(records[row]))
    if refused:
        refusals += [Refusal.of(records[row], reason) for row, reason in refused.items()]
        records = [record for row, record in enumerate(records) if row not in refused]
    if not comments:
        return None
    times = [record.timestamp for record in records]
    for comment, time in zip(comments, times, strict=True):
        comment.received_at = stamp(time // 1000)
    traces = {row: trace for row, r in enumerate(records) if r.headers and (trace := traceparent(r.headers))}
    return pack(Packed(featurize(comments), min(times), traces))
