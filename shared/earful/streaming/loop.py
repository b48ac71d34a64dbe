"""The one loop that every service runs: fetch, process, deliver, and only then commit."""

import asyncio
import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from earful import metrics
from earful.streaming import dead_letters
from earful.streaming.agents import Feed, running_agent
from earful.streaming.batches import Batch, batches
from earful.streaming.cluster import DISCOVERY_PACE_MS, USUAL_PACE_MS, Cluster
from earful.streaming.membership import Membership
from earful.streaming.outages import KAFKA_FAILURES, Outage
from earful.streaming.outcomes import outcome_of
from earful.streaming.publisher import Publisher
from earful.streaming.records import Outcome, Step
from earful.topics import Topics

log = logging.getLogger(__name__)

FINISH_SECONDS = 12
# A steady stream is taken in batches this far apart, as each has a fixed cost. A record after a lull does not wait.
PACE_SECONDS = 0.004
BACKLOG_BYTES = 2**19


@dataclass(frozen=True)
class Subscription:
    name: str
    step: Step
    topics: Sequence[str]
    pattern: str | None
    max_records: int
    stall_seconds: float


class Loop:
    def __init__(self, subscription: Subscription, publisher: Publisher) -> None:
        self._name = name = subscription.name
        self.stall_seconds = subscription.stall_seconds
        self._subscription = subscription
        self._publisher = publisher
        self._topics = Topics.from_settings()
        self._member: Membership | None = None
        self._stopping = False
        self._in_hand = asyncio.Lock()
        self._settling: asyncio.Task[None] | None = None
        self._progressed_at = time.monotonic()
        self._records, self._seconds = metrics.RECORDS.labels(name), metrics.BATCH_SECONDS.labels(name)
        self._dead_letters = metrics.DEAD_LETTERS.labels(name)
        metrics.RETRIES.labels(name)
        metrics.LAG.labels(name).set_function(lambda: self._member.lag if self._member else 0)

    async def _settle(self, batch: Batch) -> None:
        """The order that every promise about delivery rests on."""
        assert self._member
        started = time.monotonic()

        outcome = await outcome_of(self._subscription.step, batch.records, self._name) if batch.records else Outcome()
        undeliverable = await self._publisher.deliver(outcome.outputs)
        if refusals := [*batch.corrupt, *outcome.refusals, *undeliverable]:
            await dead_letters.bury(self._publisher, self._topics.dead_letters, self._name, refusals)
        self._member.allow_commit(batch.offsets)

        self._progressed_at = time.monotonic()
        self._seconds.observe(self._progressed_at - started)
        self._records.inc(len(batch.records))
        if refusals:
            self._dead_letters.inc(len(refusals))

    @property
    def ready(self) -> bool:
        return self._member is not None and self._member.has_joined

    @property
    def stalled(self) -> bool:
        """Whether records have been waiting with no progress for too long. Any thread may read it."""
        is_late = time.monotonic() - self._progressed_at > self.stall_seconds
        member = self._member
        return is_late and (self._in_hand.locked() or (member is not None and member.lag > 0))

    async def run(self) -> None:
        """Runs until it is cancelled, which `drain` makes free of duplicates."""
        outage = Outage(self._name, "read from Kafka")
        async with running_agent(self._name, self._settle) as feed:
            while True:
                await self._publisher.provide(self._subscription.topics, afresh=True)
                try:
                    await self._take_part(feed)
                except KAFKA_FAILURES as error:
                    await outage.pause(error)

    async def drain(self) -> None:
        """Take no further batch, and finish the one in hand."""
        self._stopping = True
        await self._finish()

    async def _take_part(self, feed: Feed) -> None:
        topics, pattern = self._subscription.topics, self._subscription.pattern
        cluster = Cluster(DISCOVERY_PACE_MS if pattern else USUAL_PACE_MS)
        member = self._member = Membership(cluster, self._name, self._finish)
        try:
            named = rf"({'|'.join(map(re.escape, topics))})\Z"
            await member.join(self._topics.group(self._name), re.compile(pattern or named))
            while True:
                await self._turn(member, feed)
        finally:
            if self._settling:
                self._settling.cancel()
            await member.leave()
            self._member = None

    async def _turn(self, member: Membership, feed: Feed) -> None:
        answers = await member.fetch()
        started, revocations = time.monotonic(), member.revocations
        if answers or not member.lag:
            self._progressed_at = started
        if not answers:
            if not all(map(member.cluster.partition_counts.get, self._subscription.topics)):
                await self._publisher.provide(self._subscription.topics, afresh=True)
                with suppress(*KAFKA_FAILURES):
                    await member.cluster.refresh()
            return
        if sum(len(stored.data) for fetched in answers for stored in fetched.stored) >= BACKLOG_BYTES:
            member.fetcher.prefetch()
        for batch in batches(answers, self._subscription.max_records):
            async with self._in_hand:
                # What is left unprocessed is fetched again, from the committed offsets, by whoever gets it next.
                if self._stopping or member.revocations != revocations:
                    break
                self._settling = await feed(batch)
                await asyncio.wait([self._settling])
                if not self._settling.cancelled():
                    self._settling.result()
        if self._stopping:
            await asyncio.Future()
        if (early_seconds := started + PACE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(early_seconds)

    async def _finish(self) -> None:
        timer = asyncio.get_running_loop().call_later(FINISH_SECONDS, self._abandon)
        async with self._in_hand:
            timer.cancel()

    def _abandon(self) -> None:
        log.warning("A batch holds up a rebalance or a stop, so it is left to be delivered again")
        if self._settling:
            self._settling.cancel()
