"""Real servers and services for the learning benchmarks. EARFUL_TEST_KAFKA names a broker to reuse."""

import os
import secrets
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from earful.database.connection import Database
from earful.database.migrations import migrate
from earful.encryption import new_key
from earful.topics import Topics
from earful_services.stack.children import Children
from tests.clients import Kafka
from tests.processes import Served, without_settings
from tests.servers import start_kafka, start_redis


class Installation(ExitStack):
    """While it is open, this process has its settings too."""

    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="earful-bench-")))
        self.children = self.enter_context(Children(self.folder / "logs"))
        address = os.environ.get("EARFUL_TEST_KAFKA") or start_kafka(self.children, self.folder / "kafka")[1]
        self.kafka, self.topics = Kafka(address), Topics(f"b{secrets.token_hex(5)}")
        self.callback(self.kafka.delete, rf"^{self.topics.prefix}\.")
        self.redis, redis_url = start_redis(self.children, self.folder / "redis")
        settings = {
            "EARFUL_PREFIX": self.topics.prefix,
            "EARFUL_KAFKA": address,
            "EARFUL_REDIS": redis_url,
            "EARFUL_STATE": str(self.folder / "state"),
            "EARFUL_KEY": new_key(),
        }
        self.enter_context(patch.dict(os.environ, without_settings() | settings, clear=True))
        return self

    def use_database(self, url=None):
        os.environ["EARFUL_DATABASE"] = url = url or f"sqlite:///{self.folder / secrets.token_hex(4)}.db"
        migrate(url)
        return Database.from_settings()

    def serve(self, name, **settings):
        return Served(self.children, name, os.environ | settings).until_ready()


def megabytes(process, children=False):
    """Resident memory."""
    total = 0
    with suppress(psutil.Error):
        found = psutil.Process(process.pid)
        total = sum(one.memory_info().rss for one in (found.children() if children else [found]))
    return total / 2**20


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])
