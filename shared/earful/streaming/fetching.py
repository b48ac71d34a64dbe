"""Whole record batches from an aiokafka consumer.

`getmany` spends more Python on a record than Earful spends routing it, and drops other partitions' records when one
batch is corrupt. So the consumer's private parts are used, here alone. They are why aiokafka is pinned.
"""

import asyncio
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from aiokafka import OffsetAndMetadata, TopicPartition
from aiokafka.consumer.fetcher import FetchError

from earful import connections
from earful.streaming.batches import Fetched

FETCH_BYTES = 4 * 2**20
FETCH_WAIT_MS = 400
DISCOVERY_MS = 300
CLOSE_SECONDS = 3

_ONE_DAY_SECONDS = 86_400


class Source:
    """A consumer that holds at most one unread answer from each broker. `consumer` is for its public methods."""

    def __init__(self, **options: Any) -> None:
        self.consumer = connections.kafka_consumer(
            fetch_max_bytes=FETCH_BYTES,
            max_partition_fetch_bytes=FETCH_BYTES,
            fetch_max_wait_ms=FETCH_WAIT_MS,
            consumer_timeout_ms=1000,
            max_poll_interval_ms=2**62,
            metadata_max_age_ms=10_000,
            **options,
        )
        self._client = self.consumer._client
        self._watching_all = False

    async def start(self) -> None:
        await self.consumer.start()
        self._fetcher = self.consumer._fetcher
        self._fetcher._prefetch_backoff = _ONE_DAY_SECONDS

    async def close(self) -> None:
        """aiokafka's own `stop` waits for brokers that may never answer."""
        stopping = asyncio.ensure_future(self.consumer.stop())
        stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([stopping], timeout=CLOSE_SECONDS)
        if stopping.done() and not stopping.cancelled() and not stopping.exception():
            return
        stopping.cancel()
        for owner in filter(None, (self.consumer._coordinator, self.consumer._fetcher)):
            for part in vars(owner).values():
                if isinstance(part, asyncio.Task):
                    part.cancel()
        with suppress(asyncio.CancelledError):
            await self._client.close()

    async def fetch(self, seconds: float) -> list[Fetched]:
        """Everything that has arrived, as soon as there is anything, or nothing after that time or a `wake`."""
        self.consumer._coordinator.check_errors()
        for task in (self._fetcher.error_future, self._client._sync_task):
            if task.done():
                raise ConnectionError("the Kafka client has stopped") from task.exception()
        if not self._fetcher._records or self.consumer._subscription.reassignment_in_progress:
            self.prefetch()
            timer = asyncio.get_running_loop().call_later(seconds, self.wake)
            try:
                await self._fetcher._create_fetch_waiter()
            finally:
                timer.cancel()
        if self.consumer._subscription.reassignment_in_progress:
            return []
        fetched = []
        for partition, answer in self._fetcher._records.items():
            if isinstance(answer, FetchError):
                answer.check_raise()
            if answer.check_assignment(partition):
                held = answer._partition_records
                fetched.append(Fetched.of(partition, held.next_fetch_offset, held._records, held._aborted_transactions))
                answer._assignment.state_value(partition).consumed_to(fetched[-1].next_offset)
        self._fetcher._records.clear()
        return fetched

    def prefetch(self) -> None:
        """Ask the brokers for more now. Otherwise that waits for the next `fetch`, whose answer is then fresher."""
        self._fetcher._notify(self._fetcher._wait_consume_future)

    def wake(self) -> None:
        for waiter in self._fetcher._fetch_waiters:
            self._fetcher._notify(waiter)

    def positions(self) -> dict[TopicPartition, int]:
        """The offset after what `fetch` has given, for each assigned partition in which that is known yet."""
        subscription = self.consumer._subscription.subscription
        if subscription is None or subscription.assignment is None:
            return {}
        states = {
            partition: subscription.assignment.state_value(partition) for partition in subscription.assignment.tps
        }
        return {partition: state.position for partition, state in states.items() if state.has_valid_position}

    async def ends(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
        try:
            return dict(await self.consumer.end_offsets(partitions))
        finally:
            # If a topic has just been deleted, aiokafka starts to ask about that one alone.
            if self._watching_all:
                self._client._topics = set()

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        """The public `commit` refuses from the moment that a pattern matches a new topic, which makes duplicates."""
        if self.consumer._coordinator.generation > 0:
            marks = {partition: OffsetAndMetadata(offset, "") for partition, offset in offsets.items()}
            await self.consumer._coordinator.commit_offsets(None, marks)

    def watch_all_topics(self) -> None:
        """Notice new topics within a second. Past 300 topics, reading their list that often would cost too much."""
        self._watching_all = True
        self._client._topics = set()
        self._client._metadata_max_age_ms = max(DISCOVERY_MS, len(self._client.cluster.topics()))

    async def refresh(self) -> None:
        if not await self._client.force_metadata_update():
            raise ConnectionError("no broker answers")

    def knows(self, topics: Collection[str]) -> bool:
        return all(map(self._client.cluster.partitions_for_topic, topics))

    def partitions(self, pattern: re.Pattern[str]) -> set[TopicPartition]:
        cluster = self._client.cluster
        topics = filter(pattern.match, cluster.topics())
        return {TopicPartition(topic, number) for topic in topics for number in cluster.partitions_for_topic(topic)}
