"""CloudEvents in binary mode, whose attributes travel in headers. Structured ones are unwrapped like any record."""

import base64
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Protocol

import msgspec

_ATTRIBUTES = ("specversion", "id", "time", "org")


class Carrier(Protocol):
    @property
    def value(self) -> bytes | None: ...

    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...


def values_of(records: Sequence[Carrier]) -> list[bytes | None]:
    """Each Kafka record's value, with a binary CloudEvent rewritten as a structured one."""
    if not any(map(attrgetter("headers"), records)):
        return list(map(attrgetter("value"), records))
    return [structured(record.value, record.headers) for record in records]


def structured(value: bytes | None, headers: Iterable[tuple[str, bytes | None]]) -> bytes | None:
    """The value as it is, unless the headers, Kafka's or HTTP's, make it a CloudEvent's data."""
    named = {name.lower().replace("-", "_"): text for name, text in headers if text}
    if value is None or "ce_specversion" not in named:
        return value
    event = {key: named[f"ce_{key}"].decode(errors="replace") for key in _ATTRIBUTES if f"ce_{key}" in named}
    event["datacontenttype"] = named.get("content_type", b"application/json").decode(errors="replace")
    event["data_base64"] = base64.b64encode(value).decode()
    return msgspec.json.encode(event)
