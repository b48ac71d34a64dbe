"""Fetching committed records, with at most one answer from each broker in hand, so that memory is bounded.

aiokafka's `getmany` is not used: it spends more on a record than Earful does on routing it, buffers a megabyte for
every partition, and drops other partitions' records when one batch is corrupt.
"""

import asyncio
import random
from collections import defaultdict
from collections.abc import Mapping

from aiokafka import TopicPartition, errors
from aiokafka.protocol.fetch import FetchRequest

from earful.errors import Unavailable
from earful.streaming.batches import Fetched
from earful.streaming.cluster import EARLIEST, READ_COMMITTED, Cluster
from earful.streaming.outages import KAFKA_FAILURES, Outage

FETCH_BYTES = 4 * 2**20
FETCH_WAIT_MS = 400

# A broker answers a connection's requests in order, so nothing else may queue behind a waiting fetch.
_OWN_CONNECTION = "fetch"


class Fetcher:
    """Outages are waited out here. A partition in trouble rests, and the others go on."""

    def __init__(self, cluster: Cluster, service: str) -> None:
        self.positions: dict[TopicPartition, int] = {}
        self._cluster = cluster
        self._outage = Outage(service, "read from Kafka")
        self._asking: dict[int, asyncio.Task[list[Fetched]]] = {}
        self._resting: set[TopicPartition] = set()
        self._recovery: asyncio.Task[None] | None = None
        self._news = asyncio.Event()

    def assign(self, positions: Mapping[TopicPartition, int]) -> None:
        self.positions = dict(positions)
        self._news.set()

    async def fetch(self, seconds: float) -> list[Fetched]:
        """Everything that has arrived, as soon as there is anything. Nothing, after that time at the latest."""
        if not any(task.done() for task in self._asking.values()):
            self._news.clear()
            self.prefetch()
            timer = asyncio.get_running_loop().call_later(seconds, self._news.set)
            await self._news.wait()
            timer.cancel()
        answers = []
        for broker in [broker for broker, task in self._asking.items() if task.done()]:
            for fetched in self._asking.pop(broker).result():
                if self.positions.get(fetched.partition) == fetched.first_offset:
                    self.positions[fetched.partition] = fetched.next_offset
                    answers.append(fetched)
        return answers

    def prefetch(self) -> None:
        """Ask the brokers for more now. Otherwise that waits for the next `fetch`, whose answer is then fresher."""
        wanted: dict[int, dict[TopicPartition, int]] = defaultdict(dict)
        # An answer fills up in the order asked, so a fixed order would starve the last partitions.
        partitions = list(self.positions.keys() - self._resting)
        random.shuffle(partitions)
        for partition in partitions:
            leader = self._cluster.leader(partition)
            if leader is None:
                self._rest({partition}, Unavailable(f"{partition.topic} has no leader"))
            elif leader not in self._asking:
                wanted[leader][partition] = self.positions[partition]
        for broker, positions in wanted.items():
            self._asking[broker] = asyncio.create_task(self._ask(broker, positions))

    def close(self) -> None:
        for task in filter(None, (self._recovery, *self._asking.values())):
            task.cancel()

    async def _ask(self, broker: int, positions: dict[TopicPartition, int]) -> list[Fetched]:
        try:
            return await self._answers(broker, positions)
        except KAFKA_FAILURES as error:
            self._rest(set(positions), error)
            return []
        finally:
            self._news.set()

    async def _answers(self, broker: int, positions: dict[TopicPartition, int]) -> list[Fetched]:
        topics = defaultdict(list)
        for (topic, number), offset in positions.items():
            topics[topic].append((number, offset, FETCH_BYTES))
        request = FetchRequest(FETCH_WAIT_MS, 1, FETCH_BYTES, READ_COMMITTED, list(topics.items()), rack_id="")
        answers, gone = [], set()
        for topic, rows in (await self._cluster.client.send(broker, request, group=_OWN_CONNECTION)).topics:
            for number, code, _, end_offset, _, aborted, *_, data in rows:
                partition = TopicPartition(topic, number)
                if code == errors.OffsetOutOfRangeError.errno:
                    gone.add(partition)
                elif code:
                    self._rest({partition}, Unavailable(f"{topic}: {errors.for_code(code).__name__}"))
                elif data:
                    answers.append(Fetched(partition, positions[partition], positions[partition]))
                    answers[-1].add(data, aborted or (), end_offset)
        if gone:
            earliest = await self._cluster.offsets(gone, EARLIEST)
            answers += [Fetched(partition, positions[partition], offset) for partition, offset in earliest.items()]
        return answers

    def _rest(self, partitions: set[TopicPartition], error: BaseException) -> None:
        self._resting |= partitions
        if self._recovery is None or self._recovery.done():
            self._recovery = asyncio.create_task(self._recover(error))

    async def _recover(self, error: BaseException) -> None:
        try:
            await self._outage.pause(error)
            await self._cluster.refresh()
        except KAFKA_FAILURES:
            pass  # the next fetch fails too, and is reported
        finally:
            self._resting = set()
            self._news.set()
