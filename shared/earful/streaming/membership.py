"""One replica's place in a consumer group: which partitions it holds, and how far in them it may commit."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any

from aiokafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.consumer.subscription_state import SubscriptionState
from msgspec import Meta, Struct

from earful import logs
from earful.settings import load
from earful.streaming.batches import Fetched
from earful.streaming.cluster import LATEST, Cluster
from earful.streaming.fetching import Fetcher
from earful.streaming.outages import KAFKA_FAILURES

log = logging.getLogger(__name__)

COMMIT_EVERY_SECONDS = 0.25
COMMIT_SECONDS = 4
LEAVE_SECONDS = 2
MEASURE_EVERY_SECONDS = 2
HEARTBEAT_MS = 500
REBALANCE_MS = 20_000

_IDLE_SECONDS = 1
# A slow step does not leave the group: the liveness probe deals with one that is stuck.
_NEVER_MS = 2**62


class MembershipSettings(Struct, frozen=True):
    session_seconds: Annotated[int, Meta(ge=6)] = 10


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """`finish` is awaited before partitions are given up. When it returns, no batch of theirs may be in hand."""

    def __init__(self, cluster: Cluster, service: str, finish: Callable[[], Awaitable[None]]) -> None:
        self.cluster = cluster
        self.fetcher = Fetcher(cluster, service)
        self.has_joined = False
        self.revocations = 0
        self._finish = finish
        self._coordinator: Any = None
        self._chores: list[asyncio.Task[None]] = []
        self._reached: dict[TopicPartition, int] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._uncommitted: dict[TopicPartition, int] = {}
        self._advanced = asyncio.Event()
        self._committing = asyncio.Lock()
        self._failure: BaseException | None = None

    @property
    def lag(self) -> int:
        """Any thread may read it."""
        reached = self._reached
        return sum(max(0, end - reached.get(partition, end)) for partition, end in self._ends.items())

    async def join(self, group: str, pattern: re.Pattern[str]) -> None:
        await self.cluster.refresh()
        subscription = SubscriptionState()
        subscription.register_fetch_waiters(set())
        subscription.subscribe_pattern(pattern, self)
        self._coordinator = GroupCoordinator(
            self.cluster.client,
            subscription,
            group_id=group,
            session_timeout_ms=load(MembershipSettings).session_seconds * 1000,
            heartbeat_interval_ms=HEARTBEAT_MS,
            rebalance_timeout_ms=REBALANCE_MS,
            max_poll_interval_ms=_NEVER_MS,
            enable_auto_commit=False,
        )
        self._chores = [asyncio.create_task(chore) for chore in (self._keep_committing(), self._keep_measuring())]

    async def leave(self) -> None:
        """aiokafka would wait for ever for a broker that is away, so this gives up after a few seconds."""
        self.fetcher.close()
        for chore in self._chores:
            chore.cancel()
        if self._coordinator:
            await self._commit()
            with suppress(*KAFKA_FAILURES):
                await asyncio.wait_for(self._coordinator.close(), LEAVE_SECONDS)
            for part in vars(self._coordinator).values():
                if isinstance(part, asyncio.Task):
                    part.cancel()
        await self.cluster.close()

    async def fetch(self) -> list[Fetched]:
        self._coordinator.check_errors()
        if self._failure:
            raise self._failure
        return await self.fetcher.fetch(_IDLE_SECONDS)

    def allow_commit(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._reached.update(offsets)
        self._uncommitted.update(offsets)
        self._advanced.set()

    async def on_partitions_revoked(self, revoked: object) -> None:
        self.revocations += 1
        self.fetcher.assign({})
        await self._finish()
        await self._commit()
        self._uncommitted, self._reached = {}, {}

    async def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        # aiokafka only logs what a listener raises.
        try:
            committed = await self._coordinator.fetch_committed_offsets(assigned)
        except Exception as error:
            self._failure = error
            return
        self._reached = {
            partition: committed[partition].offset if partition in committed else 0 for partition in assigned
        }
        self.fetcher.assign(self._reached)
        self.has_joined = True

    async def _commit(self) -> None:
        async with self._committing:
            # A topic that has been deleted takes no commit, and aiokafka would go on trying.
            offsets = {
                at: offset for at, offset in self._uncommitted.items() if at.topic in self.cluster.partition_counts
            }
            # Outside a generation, Kafka would take the commit as an operator's, and could move the group backwards.
            if not offsets or self._coordinator.generation < 0:
                return
            marks = {partition: OffsetAndMetadata(offset, "") for partition, offset in offsets.items()}
            try:
                await asyncio.wait_for(self._coordinator.commit_offsets(None, marks), COMMIT_SECONDS)
            except KAFKA_FAILURES as error:
                log.warning("Cannot commit; records may be delivered again", extra={"error": logs.describe(error)})
                self._advanced.set()
            else:
                self._uncommitted = dict(self._uncommitted.items() - offsets.items())

    async def _keep_committing(self) -> None:
        while await self._advanced.wait():
            self._advanced.clear()
            await self._commit()
            await asyncio.sleep(COMMIT_EVERY_SECONDS)

    async def _keep_measuring(self) -> None:
        """Asks apart from fetching, so that the lag is seen to grow while a step is stuck."""
        while True:
            await asyncio.sleep(MEASURE_EVERY_SECONDS)
            with suppress(*KAFKA_FAILURES):
                self._ends = await self.cluster.offsets(self._reached, LATEST)
