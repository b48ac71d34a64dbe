import asyncio

from earful.database.chores import Chores
from earful.database.connection import Database
from earful.database.retention import Retention, expire
from earful.organisations import Organisations
from earful.settings import load
from earful.streaming.service import Service
from earful.topics import Topics
from earful_services.archiver.steps import Archiver

BATCH_RECORDS = 20_000
MOVES_SECONDS = 2
EXPIRY_SECONDS = 600


def main() -> None:
    service, database, topics = Service("archiver"), Database.from_settings(), Topics.from_settings()
    archiver = Archiver(database, Organisations.from_settings(), topics, service.publisher)
    service.consume(archiver.archive, pattern=archiver.pattern, max_records=BATCH_RECORDS)
    service.consume(archiver.hear_feedback, topics=[topics.feedback], name="archiver-feedback")
    chores = Chores(service, database)
    chores.every(MOVES_SECONDS, "send moved comments", archiver.send_moves, archiver.moved)
    retention = load(Retention)
    if retention.shortest_seconds:
        seconds = min(EXPIRY_SECONDS, max(1, retention.shortest_seconds / 10))
        chores.every(seconds, "delete expired comments", lambda: asyncio.to_thread(expire, database, retention))
    service.run()
