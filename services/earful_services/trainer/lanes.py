"""Running a replica's jobs. Small organisations have a lane of their own, so a large one never holds them up."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from earful import metrics
from earful.errors import Unavailable
from earful.organisations import Organisations
from earful.registry.writer import Writer
from earful.streaming.outages import Outage
from earful_services.trainer.ledger import Ledger
from earful_services.trainer.policy import TrainerSettings
from earful_services.trainer.worker import Order, Report, Worker

log = logging.getLogger(__name__)

SMALL_COMMENTS = 1000
SMALL_SECONDS = 60
SMALL_MEGABYTES = 1024
IDLE_SECONDS = 60


class Lanes:
    """Each lane is first come, first served, and an organisation has at most one job in them."""

    def __init__(self, ledger: Ledger, writer: Writer, organisations: Organisations, settings: TrainerSettings) -> None:
        self._ledger, self._writer, self._organisations = ledger, writer, organisations
        self._small: asyncio.Queue[str] = asyncio.Queue()
        self._large: asyncio.Queue[str] = asyncio.Queue()
        self._taken: set[str] = set()
        self._limits = settings.training_seconds, settings.training_megabytes

    def add(self, sizes: Mapping[str, int]) -> None:
        for org, comments in sizes.items():
            if org not in self._taken:
                self._taken.add(org)
                (self._small if comments <= SMALL_COMMENTS else self._large).put_nowait(org)

    async def run_small(self) -> None:
        seconds, megabytes = self._limits
        await self._run(self._small, Worker(min(seconds, SMALL_SECONDS), min(megabytes, SMALL_MEGABYTES)))

    async def run_large(self) -> None:
        await self._run(self._large, Worker(*self._limits))

    async def _run(self, lane: asyncio.Queue[str], worker: Worker) -> None:
        outage = Outage("trainer", "train")
        try:
            while True:
                org, started = await _next(lane, worker), time.monotonic()
                report = await worker.run(Order(org, self._organisations[org], self._ledger.trainer))
                if report.outcome == "exceeded" and lane is self._small:
                    self._large.put_nowait(org)
                    continue
                if report.outcome == "unavailable":
                    await outage.pause(Unavailable(report.explanation))
                elif report.outcome != "overtaken":
                    await self._conclude(org, report, time.monotonic() - started)
                # If its job is still owed, the ledger brings it back, behind the others.
                self._taken.remove(org)
        finally:
            await worker.stop()

    async def _conclude(self, org: str, report: Report, seconds: float) -> None:
        failed = report.outcome in ("failed", "exceeded")
        outcome = "failed" if failed else report.outcome
        metrics.TRAININGS.labels(outcome).inc()
        metrics.TRAINING_SECONDS.observe(seconds)
        details = {"org": org, "outcome": outcome, "seconds": round(seconds, 2), "error": report.explanation or None}
        log.log(logging.ERROR if failed else logging.INFO, "A training job ended", extra=details)
        # The next survey or repair makes up for either.
        with suppress(Unavailable):
            if failed:
                await asyncio.to_thread(self._ledger.fail, org, report.explanation)
            elif outcome == "accepted":
                await asyncio.to_thread(self._writer.publish, org)


async def _next(lane: asyncio.Queue[str], worker: Worker) -> str:
    """An idle worker gives its memory back."""
    with suppress(TimeoutError):
        async with asyncio.timeout(IDLE_SECONDS):
            return await lane.get()
    await worker.stop()
    return await lane.get()
