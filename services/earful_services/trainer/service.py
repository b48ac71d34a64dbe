import asyncio
from contextlib import suppress

from earful import metrics
from earful.database import trainers
from earful.database.chores import Chores, take_feedback
from earful.database.connection import Database
from earful.errors import Unavailable
from earful.organisations import Organisations
from earful.registry.writer import Writer
from earful.settings import load
from earful.streaming.records import Outcome, Output, Record
from earful.streaming.service import Service
from earful.topics import Topics
from earful_services.trainer.lanes import Lanes
from earful_services.trainer.ledger import Ledger
from earful_services.trainer.policy import TrainerSettings

SURVEY_SECONDS = 1
REPAIR_SECONDS = 2
SWEEP_SECONDS = 3600
OUTCOMES = ("accepted", "refused", "held", "skipped", "failed")


class Trainer:
    def __init__(self, service: Service) -> None:
        self._publisher, self.topics = service.publisher, Topics.from_settings()
        self._organisations, settings = Organisations.from_settings(), load(TrainerSettings)
        self.database = Database.from_settings()
        self.ledger = Ledger(self.database, self._organisations, settings)
        self._writer = Writer(self.database)
        self.lanes = Lanes(self.ledger, self._writer, self._organisations, settings)
        self.claimed = asyncio.Event()

    async def hear_feedback(self, records: list[Record]) -> Outcome:
        _, refusals = await asyncio.to_thread(take_feedback, self.database, self._organisations, records)
        metrics.FEEDBACK.inc(len(records) - len(refusals))
        return Outcome(refusals=refusals)

    async def take_jobs(self, records: list[Record]) -> Outcome:
        await asyncio.to_thread(self.ledger.claim, {(record.key or b"").decode(errors="replace") for record in records})
        self.claimed.set()
        return Outcome()

    async def beat(self) -> None:
        await asyncio.to_thread(trainers.beat, self.database, self.ledger.trainer)

    async def survey(self) -> None:
        due, mine = await asyncio.to_thread(self.ledger.survey)
        self.lanes.add(mine)
        if due:
            keys = [org.encode() for org in due]
            await self._publisher.deliver([Output(self.topics.training, keys, [b'{"org":"%s"}' % key for key in keys])])

    async def repair(self) -> None:
        is_up = False
        try:
            await asyncio.to_thread(self._writer.repair)
            is_up = True
        finally:
            metrics.REGISTRY_UP.labels("trainer").set(is_up)


def main() -> None:
    service = Service("trainer")
    trainer = Trainer(service)
    for outcome in OUTCOMES:
        metrics.TRAININGS.labels(outcome)
    service.consume(trainer.hear_feedback, topics=[trainer.topics.feedback])
    service.consume(trainer.take_jobs, topics=[trainer.topics.training], name="trainer-jobs")
    service.background(trainer.lanes.run_small)
    service.background(trainer.lanes.run_large)
    chores = Chores(service, trainer.database)
    chores.every(trainers.HEARTBEAT_SECONDS, "report to the database", trainer.beat)
    chores.every(SURVEY_SECONDS, "look for training jobs", trainer.survey, trainer.claimed)
    chores.every(REPAIR_SECONDS, "keep Redis up to date", trainer.repair)
    chores.every(SWEEP_SECONDS, "delete old bundles", lambda: asyncio.to_thread(trainer.ledger.sweep))
    service.run()
    with suppress(Unavailable):
        trainers.leave(trainer.database, trainer.ledger.trainer)
