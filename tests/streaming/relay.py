"""A small service on the real loop. It copies comments to a department's topic, and misbehaves when a value says so.

While the file that RELAY_OUTAGE names exists, its step is unavailable.
"""

import asyncio
import os
from pathlib import Path

from earful import logs
from earful.errors import Misconfigured, Unavailable, Unusable
from earful.streaming.records import Outcome, Output, Refusal, origin, traces
from earful.streaming.service import Service
from earful.topics import Topics

failed_once = set()


def is_away():
    return Path(os.environ.get("RELAY_OUTAGE", "/nowhere")).exists()


def answer(record):
    match record.value:
        case b"bug":
            raise KeyError("private words")
        case b"unusable":
            raise Unusable("it makes no sense")
        case b"misconfigured":
            raise Misconfigured("a setting is wrong")
        case b"flaky" if not failed_once:
            failed_once.add(record.value)
            raise RuntimeError
        case b"origin":
            return origin(record).encode()
        case b"grow":
            return os.urandom(9_000_000)
    return record.value


async def step(records):
    if is_away():
        raise Unavailable("the database is away")
    await asyncio.sleep(float(os.environ.get("RELAY_SECONDS", 0)))
    unwanted = os.environb.get(b"RELAY_REFUSE", b"refuse")
    refusals = [Refusal.of(record, "refused") for record in records if (record.value or b"").startswith(unwanted)]
    records = [record for record in records if not (record.value or b"").startswith(unwanted)]
    keys, values = [record.key for record in records], list(map(answer, records))
    return Outcome([Output(topics.replies("relay"), keys, values, traces(records))], refusals)


if __name__ == "__main__":
    logs.configure("relay")
    topics = Topics.from_settings()
    service = Service("relay")
    source = {"pattern": topics.routed_pattern} if "RELAY_PATTERN" in os.environ else {"topics": [topics.comments]}
    service.consume(step, max_records=int(os.environ.get("RELAY_RECORDS", 5000)), **source)
    service.run()
