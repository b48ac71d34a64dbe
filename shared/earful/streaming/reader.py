"""Reading whole topics with no consumer group, so that every replica sees every record."""

import logging
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiokafka import TopicPartition

from earful.errors import Unavailable
from earful.streaming.batches import batches
from earful.streaming.cluster import DISCOVERY_PACE_MS, EARLIEST, LATEST, USUAL_PACE_MS, Cluster
from earful.streaming.fetching import Fetcher
from earful.streaming.outages import KAFKA_FAILURES, Outage
from earful.streaming.publisher import Publisher
from earful.streaming.records import Record, origin

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.25


class Reader:
    """Reads one topic, which is made if missing, or all that match a pattern. A corrupt batch is logged and passed.

    `caught_up` turns true once the caller has dealt with everything that was there at the start.
    """

    def __init__(
        self, publisher: Publisher, topic: str | None = None, *, pattern: str | None = None, from_start: bool = True
    ) -> None:
        self.caught_up = False
        self._publisher = publisher
        self._topics = [topic] if topic else []
        self._pattern = re.compile(pattern or rf"{re.escape(topic or '')}\Z")
        self._from_start = from_start
        self._ends: dict[TopicPartition, int] = {}

    async def follow(self) -> AsyncGenerator[list[Record]]:
        """Batches for ever, through any outage. Topics that appear later are read from their first record."""
        async with aclosing(self._batches()) as arriving:
            async for records in arriving:
                if records:
                    yield records

    async def read(self) -> AsyncGenerator[list[Record]]:
        """What was there at the start. Raises Unavailable if Kafka gives nothing for EARFUL_PUBLISH_SECONDS."""
        async with aclosing(self._batches()) as arriving:
            while not self.caught_up:
                async with self._publisher.deadline():
                    records = await anext(arriving)
                if records := [r for r in records if r.offset < self._ends.get((r.topic, r.partition), 0)]:
                    yield records

    async def _batches(self) -> AsyncGenerator[list[Record]]:
        cluster = Cluster(USUAL_PACE_MS if self._topics else DISCOVERY_PACE_MS)
        fetcher = Fetcher(cluster, self._publisher.service)
        try:
            places = await self._starts(cluster)
            while True:
                # A topic can drop out of the list while a broker restarts, and must not then lose its place.
                places |= fetcher.positions
                if (present := cluster.partitions(self._pattern)) != fetcher.positions.keys():
                    fetcher.assign({partition: places.get(partition, 0) for partition in present})
                if not self.caught_up and all(places[partition] >= end for partition, end in self._ends.items()):
                    self.caught_up = True
                    yield []
                for batch in batches(await fetcher.fetch(_IDLE_SECONDS)):
                    for refusal in batch.corrupt:
                        log.error("Passing over %s: %s", origin(refusal), refusal.reason)
                    yield batch.records
        finally:
            fetcher.close()
            await cluster.close()

    async def _starts(self, cluster: Cluster) -> dict[TopicPartition, int]:
        outage = Outage(self._publisher.service, "read from Kafka")
        while True:
            await self._publisher.provide(self._topics, afresh=True)
            try:
                await cluster.refresh()
                partitions = cluster.partitions(self._pattern)
                self._ends = await cluster.offsets(partitions, LATEST)
                starts = await cluster.offsets(partitions, EARLIEST) if self._from_start else self._ends
                if len(starts) == len(self._ends) == len(partitions) >= len(self._topics):
                    return dict(starts)
                raise Unavailable("a partition has no leader")
            except KAFKA_FAILURES as error:
                await outage.pause(error)
