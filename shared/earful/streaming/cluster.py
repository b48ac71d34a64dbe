"""Connections to the brokers, and what is known of their topics."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.protocol.transaction import InitProducerIdRequest

from earful import connections
from earful.errors import Unavailable

EARLIEST, LATEST = -2, -1
READ_COMMITTED = 1
# The least time between two readings of the list of topics, and how that grows with each topic in it.
DISCOVERY_PACE_MS = (250, 1)
USUAL_PACE_MS = (30_000, 20)


class Cluster:
    """It always asks about all topics: asking about one by name would make some brokers create it."""

    def __init__(self, pace_ms: tuple[int, int] = USUAL_PACE_MS) -> None:
        self.partition_counts: dict[str, int] = {}
        self.broker_count = 0
        self.client: Any = None
        self._pace_ms = pace_ms
        self._refreshing = asyncio.Lock()

    async def refresh(self) -> None:
        async with self._refreshing:
            if self.client is None:
                self.client = connections.kafka_client()
                self.client.cluster.add_listener(self._note)
            if self.broker_count and await self.client.force_metadata_update():
                return
            await self.client.bootstrap()
            if not await self.client.force_metadata_update():
                raise Unavailable("no broker answers at the address that it advertises")

    def partitions(self, pattern: re.Pattern[str]) -> set[TopicPartition]:
        topics = filter(pattern.match, self.partition_counts)
        return {TopicPartition(topic, number) for topic in topics for number in range(self.partition_counts[topic])}

    def leader(self, partition: TopicPartition) -> int | None:
        leader: int | None = self.client.cluster.leader_for_partition(partition)
        return None if leader == -1 else leader

    async def offsets(self, partitions: Iterable[TopicPartition], which: int) -> dict[TopicPartition, int]:
        """The EARLIEST or LATEST offset of each. A partition whose leader cannot say just now is left out."""
        asked: dict[int | None, dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
        for partition in partitions:
            asked[self.leader(partition)][partition.topic].append((partition.partition, which))
        asked.pop(None, None)
        found: dict[TopicPartition, int] = {}
        for broker, topics in asked.items():
            answer = await self.client.send(broker, OffsetRequest(-1, READ_COMMITTED, list(topics.items())))
            for topic, rows in answer.topics:
                found |= {TopicPartition(topic, number): offset for number, code, _, offset in rows if not code}
        return found

    async def new_producer(self) -> tuple[int, int]:
        """The id and epoch under which Kafka drops a batch that it already has."""
        answer = await self.client.send(self.client.get_random_node(), InitProducerIdRequest(None, 0))
        if answer.error_code:
            raise errors.for_code(answer.error_code)
        return answer.producer_id, answer.producer_epoch

    async def close(self) -> None:
        if self.client is not None:
            await self.client.close()

    def _note(self, metadata: Any) -> None:
        self.broker_count = len(metadata.brokers())
        self.partition_counts = {topic: len(metadata.partitions_for_topic(topic)) for topic in metadata.topics()}
        least_ms, ms_a_topic = self._pace_ms
        self.client._metadata_max_age_ms = max(least_ms, ms_a_topic * len(self.partition_counts))
