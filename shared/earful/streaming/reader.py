"""Reading whole topics with no consumer group, so that every replica sees every record."""

import logging
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from aiokafka import TopicPartition

from earful.streaming.batches import batches
from earful.streaming.fetching import Source
from earful.streaming.outages import KAFKA_FAILURES, Outage
from earful.streaming.publisher import Publisher
from earful.streaming.records import Record, origin

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.3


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
        self._reached: dict[TopicPartition, int] = {}
        self._ends: dict[TopicPartition, int] | None = None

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
                records: list[Record] = []
                async with self._publisher.deadline():
                    while not records and not self.caught_up:
                        records = await anext(arriving)
                ends = self._ends or {}
                if records := [r for r in records if r.offset < ends.get((r.topic, r.partition), 0)]:
                    yield records

    async def _batches(self) -> AsyncGenerator[list[Record]]:
        outage = Outage("reader", "read from Kafka")
        while True:
            await self._publisher.provide(self._topics, afresh=True)
            source = Source()
            try:
                await self._start(source)
                while True:
                    self._assign(source)
                    if not self.caught_up and self._has_reached_ends(source):
                        self.caught_up = True
                        yield []
                    for batch in batches(await source.fetch(_IDLE_SECONDS)):
                        for refusal in batch.corrupt:
                            log.error("Passing over %s: %s", origin(refusal), refusal.reason)
                        yield batch.records
                        self._reached |= batch.offsets
            except KAFKA_FAILURES as error:
                await outage.pause(error)
            finally:
                await source.close()

    async def _start(self, source: Source) -> None:
        await source.start()
        await source.refresh()
        if self._ends is None:
            partitions = source.partitions(self._pattern)
            ends = await source.ends(partitions)
            self._reached = dict(await source.consumer.beginning_offsets(partitions) if self._from_start else ends)
            self._ends = ends

    def _assign(self, source: Source) -> None:
        partitions = source.partitions(self._pattern)
        if partitions != source.consumer.assignment():
            source.consumer.assign(partitions)
            for partition in partitions & self._reached.keys():
                source.consumer.seek(partition, self._reached[partition])
        if not self._topics:
            source.watch_all_topics()

    def _has_reached_ends(self, source: Source) -> bool:
        assert self._ends is not None
        positions = source.positions()
        ends = ((partition, self._ends.get(partition, 0)) for partition in source.consumer.assignment())
        return all(positions.get(partition, 0) >= end for partition, end in ends)
