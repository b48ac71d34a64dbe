"""Giving Kafka what the channels took. Nothing is held for later: a caller learns at once if Kafka is away."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from earful.errors import Unavailable
from earful.events import Comment
from earful.intake.gate import admit
from earful.intake.outputs import comments_output
from earful.metrics import ACCEPTED
from earful.streaming.publisher import Publisher
from earful.streaming.records import Headers, Output
from earful.topics import Topics
from earful_services.adapter.loops import LoopBreaker

log = logging.getLogger(__name__)


class Handover:
    def __init__(self, publisher: Publisher) -> None:
        self.topics = Topics.from_settings()
        self.prepared = False
        self._publisher = publisher
        self._loops = LoopBreaker()
        self._outage: str | None = None
        self._waiting = 0

    async def prepare(self) -> None:
        """Spares the first request the wait for the kernels and for Kafka."""
        await asyncio.to_thread(admit, [Comment("")])
        while not self.prepared:
            with suppress(Unavailable):
                await self._publisher.ensure([self.topics.comments])
                self.prepared = True

    async def comments(self, comments: Sequence[Comment], channel: str, headers: Headers = ()) -> None:
        self._loops.mark(comments)
        await self.records(comments_output(self.topics, comments), headers)
        ACCEPTED.labels(channel).inc(len(comments))

    async def records(self, output: Output, headers: Headers = ()) -> None:
        """Returns once Kafka has them. In an outage one caller at a time tries, and the rest are refused."""
        if self._outage and self._waiting:
            raise Unavailable(self._outage)
        if headers:
            output.headers = [headers] * len(output.values)
        self._waiting += 1
        try:
            await self._publisher.publish([output])
        except Unavailable as error:
            log.warning("%s", error)
            self._outage = "Kafka is not taking records. Send this again later, with the same ids."
            raise Unavailable(self._outage) from None
        finally:
            self._waiting -= 1
        self._outage = None
