"""Idempotent writes, acknowledged by all in-sync replicas: one request a broker carries every partition's batch.

aiokafka's producer is not used, as one refused batch leaves a gap in its sequence numbers, after which Kafka takes
nothing more from it, and as it cannot be stopped while a broker is away.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable

from aiokafka import TopicPartition, errors

from earful.errors import Unavailable
from earful.streaming import wire
from earful.streaming.cluster import Cluster
from earful.streaming.lanes import Delivery, Lane, Parcel
from earful.streaming.outages import KAFKA_FAILURES, Outage
from earful.streaming.provisioning import Provisioner
from earful.streaming.records import MAX_RECORD_BYTES, Output, Refusal

# A broker hangs up on a request of 100 MB, which would look like an outage.
_ROUND_BYTES = 2 * MAX_RECORD_BYTES
_MAX_BATCH_BYTES = 8 * MAX_RECORD_BYTES

_STORED = (errors.NoError.errno, errors.DuplicateSequenceNumber.errno)
_TOO_LARGE = (errors.MessageSizeTooLargeError.errno, errors.RecordListTooLargeError.errno)
_INVALID_RECORD = 87
_PRODUCER_FORGOTTEN = (
    errors.OutOfOrderSequenceNumber.errno,
    errors.UnknownProducerId.errno,
    errors.InvalidProducerEpoch.errno,
)

Batches = dict[str, dict[int, wire.Pieces]]


class Sender:
    def __init__(
        self,
        cluster: Cluster,
        provisioner: Provisioner,
        codec_of: Callable[[str], int],
        pause: Callable[[Outage, BaseException], Awaitable[None]],
        service: str,
    ) -> None:
        self._cluster = cluster
        self._provisioner = provisioner
        self._codec_of = codec_of
        self._pause = pause
        self._service = service
        self._lanes: dict[TopicPartition, Lane] = {}
        self._busy: dict[TopicPartition, Lane] = {}
        self._producer: tuple[int, int] | None = None
        self._pump: asyncio.Task[None] | None = None

    async def send(self, outputs: Iterable[Output]) -> list[Refusal]:
        """Wait, through any outage, until Kafka has every record except those given back."""
        delivery = Delivery()
        counts = self._cluster.partition_counts
        parts = [(out, *part) for out in outputs for part in wire.partitioned(out, counts.get(out.topic, 1))]
        for output, number, rows, places in parts:
            delivery.waiting += len(places)
            self._queue(TopicPartition(output.topic, number), Parcel(delivery, output, rows, places))
        if delivery.waiting:
            if self._pump is None or self._pump.done():
                self._pump = asyncio.create_task(self._drain())
            await delivery.done
        return delivery.refusals

    async def close(self) -> None:
        if self._pump:
            self._pump.cancel()
            await asyncio.wait([self._pump])
        self._fail(Unavailable("the publisher is closed"))

    def _queue(self, partition: TopicPartition, parcel: Parcel) -> None:
        if partition not in self._lanes:
            self._lanes[partition] = Lane(self._codec_of(partition.topic))
            self._lanes[partition].producer = self._producer
        self._busy[partition] = self._lanes[partition]
        self._busy[partition].parcels.append(parcel)

    async def _drain(self) -> None:
        outage = None
        while self._busy:
            try:
                if outage:
                    await self._find_partitions()
                await self._round()
                outage = None
            except KAFKA_FAILURES as error:
                outage = outage or Outage(self._service, "write to Kafka")
                await self._pause(outage, error)
            except Exception as error:
                self._fail(error)
            self._drop_idle()

    def _drop_idle(self) -> None:
        for lane in self._busy.values():
            lane.drop_withdrawn()
        self._busy = {partition: lane for partition, lane in self._busy.items() if lane.parcels}

    async def _round(self) -> None:
        while unnamed := [lane for lane in self._busy.values() if lane.producer is None]:
            self._producer = await self._cluster.new_producer()
            for lane in unnamed:
                lane.producer = self._producer
        requests: dict[int | None, Batches] = defaultdict(lambda: defaultdict(dict))
        size_bytes = 0
        for partition, lane in self._busy.items():
            if size_bytes > _ROUND_BYTES or not lane.parcels:
                continue
            if wire.size_bytes(batch := lane.batch()) > _MAX_BATCH_BYTES:
                lane.narrow(f"a record is too large for {partition.topic}")
            else:
                requests[self._cluster.leader(partition)][partition.topic][partition.partition] = batch
                size_bytes += wire.size_bytes(batch)
        sending = [self._request(broker, batches) for broker, batches in requests.items()]
        if len(sending) == 1:
            return await sending[0]
        for failure in filter(None, await asyncio.gather(*sending, return_exceptions=True)):
            raise failure
        return None

    async def _request(self, broker: int | None, batches: Batches) -> None:
        if broker is None:
            raise Unavailable(f"{next(iter(batches))} has no leader")
        request = wire.ProduceRequest(batches)
        failure = None
        for topic, partitions in (await self._cluster.client.send(broker, request)).topics:
            for number, code, *_ in partitions:
                lane = self._lanes[TopicPartition(topic, number)]
                if code in _STORED:
                    lane.acknowledge()
                elif code in _TOO_LARGE:
                    lane.narrow(f"a record is too large for {topic}")
                elif code == _INVALID_RECORD:
                    lane.narrow(f"Kafka finds a record invalid for {topic}")
                elif code == errors.TopicAuthorizationFailedError.errno and self._provisioner.org_of(topic):
                    _refuse(lane, f"Earful is not allowed to write to {topic}")
                else:
                    if code in _PRODUCER_FORGOTTEN:
                        lane.start_afresh()
                    failure = Unavailable(f"{topic}: {errors.for_code(code).__name__}")
        if failure:
            raise failure

    async def _find_partitions(self) -> None:
        """After a failure, a leader may have moved, or a topic may have been deleted or made again smaller."""
        await self._cluster.refresh()
        refused = await self._provisioner.provide({partition.topic for partition in self._busy})
        for (topic, number), lane in list(self._busy.items()):
            if topic in refused:
                _refuse(lane, refused[topic])
            elif number >= (count := self._cluster.partition_counts.get(topic, number + 1)):
                for parcel in lane.take_parcels():
                    self._queue(TopicPartition(topic, number % count), parcel)

    def _fail(self, error: Exception) -> None:
        for lane in self._busy.values():
            for parcel in lane.take_parcels():
                if not parcel.delivery.done.done():
                    parcel.delivery.done.set_exception(error)


def _refuse(lane: Lane, reason: str) -> None:
    for parcel in lane.take_parcels():
        parcel.refuse(len(parcel.places), reason)
