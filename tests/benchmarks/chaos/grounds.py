"""The servers that trials run on, and harm. They are this run's own, on loopback."""

import secrets
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from earful_services.stack.children import Children
from tests.clients import Kafka
from tests.servers import running_postgres, start_kafka, start_redis


class Grounds(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def __enter__(self):
        children = self.enter_context(Children(self.folder))
        self.postgres = self.enter_context(running_postgres())
        self.redis, self.redis_url = start_redis(children, self.folder / "redis")
        self.broker, address = start_kafka(children, self.folder / "kafka", {"log.segment.delete.delay.ms": 1000})
        self.kafka = Kafka(address, log_level=0)
        return self

    @contextmanager
    def new_database(self):
        name = f"trial_{secrets.token_hex(4)}"
        self._execute(f"CREATE DATABASE {name}")
        yield f"{self.postgres.url.rpartition('/')[0]}/{name}"
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        engine = sa.create_engine(self.postgres.url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(statement)
