"""A publisher's connections to the brokers, and what it knows of their topics."""

import asyncio
from typing import Any

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.protocol.transaction import InitProducerIdRequest

from earful import connections
from earful.errors import Unavailable


class Cluster:
    """It always asks about all topics: asking about one by name would make some brokers create it."""

    def __init__(self) -> None:
        self.partition_counts: dict[str, int] = {}
        self.broker_count = 0
        self._client: AIOKafkaClient = None
        self._refreshing = asyncio.Lock()

    async def refresh(self) -> None:
        async with self._refreshing:
            if self._client is None:
                self._client = connections.kafka_client()
                self._client.cluster.add_listener(self._note)
            if self.broker_count and await self._client.force_metadata_update():
                return
            await self._client.bootstrap()
            if not await self._client.force_metadata_update():
                raise Unavailable("no broker answers at the address that it advertises")

    def leader(self, partition: TopicPartition) -> int | None:
        leader: int | None = self._client.cluster.leader_for_partition(partition)
        return None if leader == -1 else leader

    async def send(self, broker: int, request: Any) -> Any:
        return await self._client.send(broker, request)

    async def new_producer(self) -> tuple[int, int]:
        """The id and epoch under which Kafka drops a batch that it already has."""
        answer = await self.send(self._client.get_random_node(), InitProducerIdRequest(None, 0))
        if answer.error_code:
            raise errors.for_code(answer.error_code)
        return answer.producer_id, answer.producer_epoch

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    def _note(self, metadata: Any) -> None:
        self.broker_count = len(metadata.brokers())
        self.partition_counts = {topic: len(metadata.partitions_for_topic(topic)) for topic in metadata.topics()}
