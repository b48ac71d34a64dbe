"""One replica's place in a consumer group: which partitions it holds, and how far in them it may commit."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Annotated

from aiokafka import ConsumerRebalanceListener, TopicPartition
from msgspec import Meta, Struct

from earful import logs
from earful.settings import load
from earful.streaming.fetching import Source
from earful.streaming.outages import KAFKA_FAILURES

log = logging.getLogger(__name__)

COMMIT_EVERY_SECONDS = 0.25
COMMIT_SECONDS = 4
MEASURE_EVERY_SECONDS = 2
HEARTBEAT_MS = 500
REBALANCE_MS = 20_000


class MembershipSettings(Struct, frozen=True):
    session_seconds: Annotated[int, Meta(ge=6)] = 10


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """`finish` is awaited before partitions are given up. When it returns, no batch of theirs may be in hand."""

    def __init__(self, group: str, finish: Callable[[], Awaitable[None]]) -> None:
        self.source = Source(
            group_id=group,
            session_timeout_ms=load(MembershipSettings).session_seconds * 1000,
            heartbeat_interval_ms=HEARTBEAT_MS,
            rebalance_timeout_ms=REBALANCE_MS,
        )
        self.has_joined = False
        self.revocations = 0
        self._finish = finish
        self._reached: dict[TopicPartition, int] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._uncommitted: dict[TopicPartition, int] = {}
        self._advanced = asyncio.Event()
        self._committing = asyncio.Lock()

    @property
    def lag(self) -> int:
        """Any thread may read it."""
        reached = self._reached
        return sum(max(0, end - reached.get(partition, end)) for partition, end in self._ends.items())

    def begin(self, partition: TopicPartition, offset: int) -> None:
        self._reached.setdefault(partition, offset)

    def allow_commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._reached.update(offsets)
        self._uncommitted.update(offsets)
        self._advanced.set()

    async def commit(self) -> None:
        async with self._committing:
            offsets = dict(self._uncommitted)
            try:
                if offsets:
                    await asyncio.wait_for(self.source.commit(offsets), COMMIT_SECONDS)
            except KAFKA_FAILURES as error:
                log.warning("Cannot commit; records may be delivered again", extra={"error": logs.describe(error)})
                self._advanced.set()
            else:
                self._uncommitted = dict(self._uncommitted.items() - offsets.items())

    async def keep_committing(self) -> None:
        while await self._advanced.wait():
            self._advanced.clear()
            await self.commit()
            await asyncio.sleep(COMMIT_EVERY_SECONDS)

    async def keep_measuring(self) -> None:
        """Asks apart from fetching, so that the lag is seen to grow while a step is stuck."""
        while True:
            await asyncio.sleep(MEASURE_EVERY_SECONDS)
            positions = self.source.positions()
            self._reached = positions | self._reached
            with suppress(*KAFKA_FAILURES):
                self._ends = await self.source.ends(positions)

    async def on_partitions_revoked(self, revoked: object) -> None:
        self.revocations += 1
        await self._finish()
        await self.commit()
        self._uncommitted, self._reached = {}, {}

    async def on_partitions_assigned(self, assigned: object) -> None:
        self._reached, self._ends, self.has_joined = {}, {}, True
