"""What a step takes and gives. Nothing here needs a broker."""

import re
from collections.abc import Awaitable, Callable, Sequence
from operator import attrgetter

from msgspec import Struct

Headers = Sequence[tuple[str, bytes | None]]

MAX_RECORD_BYTES = 8 * 2**20
ORIGIN_HEADER = "earful-origin"
TRACE_HEADER = "traceparent"
NO_POSITION = -1

_TRACEPARENT = re.compile(rb"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_ORIGIN = re.compile(rb"[\w.-]{1,249}:\d{1,10}:\d{1,19}:(-?\d{1,14})")
_headers_of = attrgetter("headers")


class Record(Struct, gc=False, array_like=True):
    """One Kafka record. `timestamp` is in milliseconds; for a replayed dead letter it is the original's."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


class Output(Struct):
    """Records for one topic, as columns. Those with one key keep their order."""

    topic: str
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    headers: Sequence[Headers] | None = None

    def __post_init__(self) -> None:
        if len(self.keys) != len(self.values) or (self.headers is not None and len(self.headers) != len(self.values)):
            raise ValueError("an output's columns must be of one length")


class Refusal(Struct):
    """A record that can never work. A replay sends it to `topic`. The reason must not quote a comment."""

    key: bytes | None
    value: bytes | None
    headers: Headers
    topic: str
    partition: int
    offset: int
    reason: str
    timestamp: int = NO_POSITION

    @classmethod
    def of(cls, record: Record, reason: str) -> "Refusal":
        return cls(
            record.key, record.value, record.headers, record.topic, record.partition, record.offset, reason,
            record.timestamp,
        )  # fmt: skip


class Outcome(Struct):
    outputs: Sequence[Output] = ()
    refusals: Sequence[Refusal] = ()


Step = Callable[[list[Record]], Awaitable[Outcome]]
"""Turns a batch into its outcome. It may see a record again, and must not block the event loop for many seconds.

It raises Unavailable to be given the same batch later. After any other error it is given the batch in halves, until
the records at fault are alone and become dead letters. It is cancelled if it holds up a rebalance or a stop.
"""


def origin(record: Record | Refusal) -> str:
    """Where and when a record first reached Kafka. A redelivery or a replay gives the same answer."""
    if record.headers and (first := _header(record.headers, ORIGIN_HEADER, _ORIGIN)):
        return first[0].decode()
    return f"{record.topic}:{record.partition}:{record.offset}:{record.timestamp}"


def restore_replayed_times(records: Sequence[Record]) -> None:
    """A replay cannot carry the old time as its Kafka timestamp, because retention would delete it early."""
    for record in filter(_headers_of, records):
        if first := _header(record.headers, ORIGIN_HEADER, _ORIGIN):
            record.timestamp = int(first[1])


def traceparent(headers: Headers) -> bytes | None:
    """The W3C trace context among these headers, if there is a well-formed one."""
    found = _header(headers, TRACE_HEADER, _TRACEPARENT)
    return found[0] if found else None


def trace_headers(parent: bytes | None) -> Headers:
    """The headers that pass a trace context on."""
    return [(TRACE_HEADER, parent)] if parent and _TRACEPARENT.fullmatch(parent) else []


def traces(records: Sequence[Record]) -> list[Headers] | None:
    """For each record, the headers that pass its trace context on. None, quickly, if no record has headers."""
    if not any(map(_headers_of, records)):
        return None
    return [trace_headers(traceparent(record.headers)) for record in records]


def _header(headers: Headers, name: str, form: re.Pattern[bytes]) -> re.Match[bytes] | None:
    for key, value in headers:
        if key == name and value:
            return form.fullmatch(value)
    return None
