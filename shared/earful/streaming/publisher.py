"""Writing to Kafka: topics are made on demand, and a write is retried through outages without being stored twice."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

from earful import connections, logs
from earful.errors import Unavailable, Unusable
from earful.settings import load
from earful.streaming import wire
from earful.streaming.cluster import Cluster
from earful.streaming.lanes import refusals_of
from earful.streaming.outages import KAFKA_FAILURES, Outage, quieten_kafka_logs
from earful.streaming.provisioning import Provisioner
from earful.streaming.records import Output, Refusal
from earful.streaming.sender import Sender
from earful.topics import Topics


class PublisherSettings(Struct, frozen=True):
    kafka_compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] = "none"
    publish_seconds: Annotated[float, Meta(gt=0)] = 15


class Publisher:
    """Connects on first use. Many tasks may share one."""

    def __init__(self, service: str = "cli") -> None:
        quieten_kafka_logs()
        wire.load_kernels()
        self.service = service
        self._brokers = connections.check_kafka_settings()
        self._settings = load(PublisherSettings)
        self._dead_letters = Topics.from_settings().dead_letters
        self._cluster = Cluster()
        self._provisioner = Provisioner(self._cluster)
        self._sender = Sender(self._cluster, self._provisioner, self._codec_of, self._pause, service)
        self._last_failure = "no answer"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._sender.close()
        await self._cluster.close()

    async def publish(self, outputs: Iterable[Output]) -> None:
        """Return once Kafka has every record.

        Raises Unusable if a topic may not be made (nothing is then sent) or a record is too large (the rest are sent).
        Raises Unavailable after EARFUL_PUBLISH_SECONDS; some of the records may have arrived all the same.
        """
        outputs = [output for output in outputs if len(output.values)]
        async with self.deadline():
            for reason in (await self.provide([output.topic for output in outputs])).values():
                raise Unusable(reason)
            for refusal in await self._sender.send(outputs):
                raise Unusable(refusal.reason)

    async def ensure(self, topics: Collection[str]) -> None:
        """Reach Kafka, and create those of the topics that are missing. Raises as `publish` does."""
        async with self.deadline():
            for reason in (await self.provide(topics, afresh=True)).values():
                raise Unusable(reason)

    async def deliver(self, outputs: Iterable[Output]) -> list[Refusal]:
        """Wait, through any outage, until Kafka has every record except those given back, which it will never take."""
        outputs = [output for output in outputs if len(output.values)]
        refused = await self.provide([output.topic for output in outputs])
        refusals = await self._sender.send(output for output in outputs if output.topic not in refused)
        for output in outputs:
            if output.topic in refused:
                refusals += refusals_of(output, refused[output.topic], range(len(output.values)))
        return refusals

    async def provide(self, topics: Collection[str], afresh: bool = False) -> dict[str, str]:
        """Wait, through any outage, until each topic exists or is refused. Gives the reasons for the refused."""
        outage = Outage(self.service, "reach Kafka or its topics")
        while True:
            try:
                if afresh:
                    await self._cluster.refresh()
                return await self._provisioner.provide(topics)
            except KAFKA_FAILURES as error:
                await self._pause(outage, error)

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        """Turns a wait of more than EARFUL_PUBLISH_SECONDS into Unavailable."""
        try:
            async with asyncio.timeout(self._settings.publish_seconds):
                yield
        except TimeoutError:
            raise Unavailable(f"Kafka at {self._brokers} is not available ({self._last_failure}).") from None

    def _codec_of(self, topic: str) -> int:
        # An input that came compressed may fit among the dead letters only in the same way.
        return wire.CODECS["zstd" if topic == self._dead_letters else self._settings.kafka_compression]

    async def _pause(self, outage: Outage, error: BaseException) -> None:
        self._last_failure = logs.describe(error)
        await outage.pause(error)
