"""A Faust agent whose events are whole batches.

Faust's own topics acknowledge an event even when its agent fails, so the agent reads a channel, and offsets stay ours.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import faust
import faust.app.base

from earful.streaming.batches import Batch

Settle = Callable[[Batch], Coroutine[Any, Any, None]]
Feed = Callable[[Batch], Coroutine[Any, Any, asyncio.Task[None]]]


class _App(faust.App):
    logger = logging.getLogger("faust")

    class BootStrategy(faust.app.base.BootStrategy):
        enable_kafka = False
        enable_web = False
        enable_sensors = False

    async def on_first_start(self) -> None:
        """There are no tables, so no folders are made for them."""

    async def on_started(self) -> None:
        """Nor is their recovery waited for."""
        self.flow_control.resume()


@dataclass
class _Event:
    batch: Batch | None
    taken: asyncio.Future[asyncio.Task[None]] = field(default_factory=asyncio.Future)


@asynccontextmanager
async def running_agent(name: str, settle: Settle) -> AsyncIterator[Feed]:
    """Gives a function that feeds the agent a batch, and answers with the task in which the agent settles it.

    A failure stays in that task. If it reached Faust's supervisor, the agent would restart and move past the batch.
    """
    app = _App(name, web_enabled=False, loop=asyncio.get_running_loop())
    channel: Any = app.channel()

    async def agent(stream: faust.StreamT[_Event]) -> None:
        async for event in stream:
            batch, event.batch = event.batch, None
            if batch and not event.taken.cancelled():
                event.taken.set_result(asyncio.create_task(settle(batch)))
            del batch

    async def feed(batch: Batch) -> asyncio.Task[None]:
        event = _Event(batch)
        await channel.put(event)
        return await event.taken

    app.agent(channel, name=name)(agent)
    await app.start()
    try:
        yield feed
    finally:
        await app.stop()
