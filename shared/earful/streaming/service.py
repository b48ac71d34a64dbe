"""A service's process: its steps, its background work, its probes, and an orderly stop."""

import asyncio
import logging
import signal
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from earful.errors import EarfulError
from earful.settings import load
from earful.streaming.batches import MAX_RECORDS
from earful.streaming.memory import manage_memory
from earful.streaming.probes import serve_probes
from earful.streaming.publisher import Publisher
from earful.streaming.records import Step

if TYPE_CHECKING:
    from earful.streaming.loop import Loop

log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_STARTING_TICK_SECONDS = 0.05


class ServiceSettings(Struct, frozen=True):
    stall_seconds: Annotated[float, Meta(gt=0)] = 60


class Service:
    def __init__(self, name: str) -> None:
        self.name = name
        self._stall_seconds = load(ServiceSettings).stall_seconds
        self._loops: list[Loop] = []
        self._works: list[Callable[[], Awaitable[object]]] = []
        self._conditions: list[Callable[[], object]] = []
        self._is_ready = False
        self._ticked_at = time.monotonic()

    @cached_property
    def publisher(self) -> Publisher:
        return Publisher(self.name)

    def consume(
        self,
        step: Step,
        *,
        topics: Sequence[str] = (),
        pattern: str | None = None,
        name: str | None = None,
        max_records: int = MAX_RECORDS,
        stall_seconds: float | None = None,
    ) -> None:
        """Run a step in a Faust agent, on either some topics, which are made if missing, or all that match a pattern.

        `name`, by default the service's, names the consumer group, the metrics and the dead letters' stage. A second
        step needs its own. A step that may rightly take longer than EARFUL_STALL_SECONDS gives `stall_seconds`.
        """
        # Faust takes most of a second to import, which a service without steps is spared.
        from earful.streaming.loop import Loop, Subscription

        patience = stall_seconds or self._stall_seconds
        subscription = Subscription(name or self.name, step, topics, pattern, max_records, patience)
        self._loops.append(Loop(subscription, self.publisher))

    def background(self, work: Callable[[], Awaitable[object]]) -> None:
        """It is cancelled once the steps have drained, and may then still publish. If it raises, the process ends."""
        self._works.append(work)

    def ready_when(self, condition: Callable[[], object]) -> None:
        """/readyz needs every condition, and steps start once all have held. A condition must not block."""
        self._conditions.append(condition)

    def run(self) -> None:
        """Blocks until SIGTERM or SIGINT."""
        self._ticked_at = time.monotonic()
        serve_probes({"/livez": self._is_live, "/readyz": lambda: self._is_ready})
        try:
            asyncio.run(self._run())
        except EarfulError:
            raise
        except Exception:
            # Python's own report would print the error's message, which can quote a comment.
            log.exception("The service failed")
            raise SystemExit(1) from None

    def _is_live(self) -> bool:
        patience = max([self._stall_seconds, *(loop.stall_seconds for loop in self._loops)])
        return time.monotonic() - self._ticked_at < patience and not any(loop.stalled for loop in self._loops)

    async def _run(self) -> None:
        ended: asyncio.Queue[BaseException | None] = asyncio.Queue()
        for stop in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(stop, ended.put_nowait, None)

        async def watched(work: Callable[..., Awaitable[object]], *arguments: object) -> None:
            try:
                await work(*arguments)
            except Exception as error:
                ended.put_nowait(error)

        async with self.publisher:
            works = [asyncio.create_task(watched(work)) for work in self._works]
            works.append(asyncio.create_task(watched(self._manage_memory)))
            ticking = asyncio.create_task(watched(self._tick))
            steps = [asyncio.create_task(watched(self._consume, loop)) for loop in self._loops]
            failure = await ended.get()
            await _cancel([ticking])
            self._is_ready = False
            await asyncio.gather(*(loop.drain() for loop in self._loops))
            await _cancel(steps)
            await _cancel(works)
        if failure:
            raise failure
        log.info("Stopped")

    async def _consume(self, loop: "Loop") -> None:
        await self._until_conditions_hold()
        await loop.run()

    async def _manage_memory(self) -> None:
        await self._until_conditions_hold()
        await manage_memory()

    async def _until_conditions_hold(self) -> None:
        while not self._conditions_hold():  # noqa: ASYNC110 (the conditions are plain functions)
            await asyncio.sleep(_STARTING_TICK_SECONDS)

    def _conditions_hold(self) -> bool:
        return all(condition() for condition in self._conditions)

    async def _tick(self) -> None:
        while True:
            was_ready, self._ticked_at = self._is_ready, time.monotonic()
            self._is_ready = self._conditions_hold() and all(loop.ready for loop in self._loops)
            if self._is_ready and not was_ready:
                log.info("Ready")
            await asyncio.sleep(_TICK_SECONDS if self._is_ready else _STARTING_TICK_SECONDS)


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
