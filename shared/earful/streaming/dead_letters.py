"""Dead letters: a record that can never work, as it came, with four headers after its own."""

import hashlib
from collections.abc import Sequence

import msgspec

from earful.errors import Unavailable
from earful.streaming.publisher import Publisher
from earful.streaming.records import ORIGIN_HEADER, Headers, Output, Record, Refusal, origin

MAX_REASON_BYTES = 1000

_OUR_HEADERS = ("letter", "origin", "stage", "reason")
_TOO_LARGE = b" (too large to keep here: read it at its origin)"


class DeadLetter(msgspec.Struct):
    """`letter` is the same for every copy that redeliveries or several stages made of one record."""

    letter: str
    origin: str
    stage: str
    reason: str
    record: Record

    @classmethod
    def of(cls, record: Record) -> "DeadLetter | None":
        """None if something other than Earful wrote the record."""
        ours = record.headers[-len(_OUR_HEADERS) :]
        if tuple(name for name, _ in ours) != _OUR_HEADERS:
            return None
        letter, first_place, stage, reason = ((value or b"").decode(errors="replace") for _, value in ours)
        return cls(letter, first_place, stage, reason, record)

    @property
    def topic(self) -> str:
        return self.origin.partition(":")[0]

    def replayed(self) -> Output:
        """The record for the topic that it came from. Its first origin goes with it, and so its id stays."""
        own = [header for header in self.record.headers[: -len(_OUR_HEADERS)] if header[0] != ORIGIN_HEADER]
        headers = [*own, (ORIGIN_HEADER, self.origin.encode())]
        return Output(self.topic, [self.record.key], [self.record.value], [headers])


async def bury(publisher: Publisher, topic: str, stage: str, refusals: Sequence[Refusal]) -> None:
    """Return once Kafka has a dead letter for each refusal."""
    headers = [[*refusal.headers, *_headers(refusal, stage)] for refusal in refusals]
    keys, values = [refusal.key for refusal in refusals], [refusal.value for refusal in refusals]
    too_large = await publisher.deliver([Output(topic, keys, values, headers)])
    notes = [[*letter.headers[-4:-1], ("reason", (letter.headers[-1][1] or b"") + _TOO_LARGE)] for letter in too_large]
    for refusal in await publisher.deliver([Output(topic, [None] * len(notes), [None] * len(notes), notes)]):
        raise Unavailable(refusal.reason)


def _headers(refusal: Refusal, stage: str) -> Headers:
    identity = (refusal.topic, refusal.partition, refusal.offset, refusal.timestamp, refusal.key, refusal.value)
    values = (
        hashlib.sha256(msgspec.msgpack.encode(identity)).hexdigest()[:16].encode(),
        origin(refusal).encode(),
        stage.encode(),
        refusal.reason.encode(errors="replace")[:MAX_REASON_BYTES],
    )
    return list(zip(_OUR_HEADERS, values, strict=True))
