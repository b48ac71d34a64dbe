"""What the archiver and the trainer both do with the database: open it, look after it, and take in feedback."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec

from earful.database.archive import Arrival, Receipt, store_feedback
from earful.database.connection import Database, url_from_settings
from earful.database.migrations import migrate
from earful.database.moves import rehearse_a_move
from earful.errors import Unavailable
from earful.events import GLOBAL_ORG
from earful.intake.cloud_events import values_of
from earful.intake.records import parse_feedback
from earful.organisations import Organisations
from earful.settings import load
from earful.streaming.outages import Outage
from earful.streaming.records import Record, Refusal, origin
from earful.streaming.service import Service

Chore = Callable[[], Awaitable[object]]


class _OpeningSettings(msgspec.Struct, frozen=True):
    migrate: bool = True


class Chores:
    """Holds a service back until its database can be used. A wrong master key ends it before anything is written."""

    def __init__(self, service: Service, database: Database) -> None:
        self._service, self._database = service, database
        self._migrates = load(_OpeningSettings).migrate
        self._opened = asyncio.Event()
        service.background(self._open)
        service.ready_when(self._opened.is_set)

    def every(self, seconds: float, doing: str, chore: Chore, sooner: asyncio.Event | None = None) -> None:
        """Repeat the chore for as long as the service runs, and at once whenever `sooner` is set."""
        wanted = sooner or asyncio.Event()

        async def repeat() -> None:
            await self._opened.wait()
            while True:
                wanted.clear()
                await self._persist(doing, chore)
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await wanted.wait()

        self._service.background(repeat)

    async def _open(self) -> None:
        def attempt() -> None:
            if self._migrates:
                migrate(url_from_settings())
            with self._database.writing(GLOBAL_ORG):
                pass

        await asyncio.to_thread(rehearse_a_move)
        await self._persist("open the database", lambda: asyncio.to_thread(attempt))
        self._opened.set()

    async def _persist(self, doing: str, chore: Chore) -> None:
        outage = Outage(self._service.name, doing)
        while True:
            try:
                await chore()
                return
            except Unavailable as error:
                await outage.pause(error)


def take_feedback(
    database: Database, organisations: Organisations, records: list[Record]
) -> tuple[list[Receipt], list[Refusal]]:
    """Both services store all feedback, so that neither waits for the other. Whichever comes second writes nothing."""
    times = [record.timestamp for record in records]
    passed, refused = parse_feedback(values_of(records), lambda row: origin(records[row]), times)
    refusals, arrivals = [Refusal.of(records[row], reason) for row, reason in refused.items()], defaultdict(list)
    for row, labelled in passed.items():
        arrivals[labelled.feedback.org].append(Arrival(labelled, times[row], records[row].offset))
    receipts = database.write_each(arrivals, lambda scope, its: store_feedback(scope, its, organisations[scope.name]))
    for receipt in receipts:
        receipt.report()
    return receipts, refusals
