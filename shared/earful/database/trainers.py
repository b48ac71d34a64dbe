"""Which trainer replicas are alive. The jobs of one that is not go to the others."""

import time

import sqlalchemy as sa

from earful.database.connection import Database, transaction
from earful.database.schema import trainers

HEARTBEAT_SECONDS = 3
SILENCE_SECONDS = 15


def beat(database: Database, trainer: str) -> None:
    with transaction(database.engine, writing=True) as connection:
        now = time.time()
        long_gone = trainers.c.seen_at < now - 100 * SILENCE_SECONDS
        connection.execute(trainers.delete().where((trainers.c.trainer == trainer) | long_gone))
        connection.execute(trainers.insert(), {"trainer": trainer, "seen_at": now})


def leave(database: Database, trainer: str) -> None:
    with transaction(database.engine, writing=True) as connection:
        connection.execute(trainers.delete().where(trainers.c.trainer == trainer))


def alive(database: Database) -> set[str]:
    heard = sa.select(trainers.c.trainer).where(trainers.c.seen_at > time.time() - SILENCE_SECONDS)
    return {trainer for (trainer,) in database.rows(heard)}
