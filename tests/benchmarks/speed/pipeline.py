"""A featurizer and a scorer, Earful's or a peer's, on topics of their own."""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import orjson
import psutil
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from earful.events import FIXED_ROUTES
from earful_services.stack.children import stop
from tests.benchmarks.speed.workloads import ORG
from tests.processes import EARFUL, Served, without_settings
from tests.servers import eventually

STAGES = ("featurizer", "scorer")
PEERS = {"confluent-kafka by hand": "by_hand", "Quix Streams": "quix"}
PARTITIONS = 6
WARM_UP_COMMENTS = 3000
PATIENCE_SECONDS = 1800


class Pipeline:
    def __init__(self, bench, system):
        self._bench, self._system, self._kafka = bench, system, bench.kafka
        self.prefix = f"b{secrets.token_hex(4)}"
        self.comments, self.routed = f"{self.prefix}.comments", rf"^{self.prefix}\.routed\."
        self.sent = 0

    def __enter__(self):
        self.children = self._start_earful() if self._system == "Earful" else self._start_peer()
        for kind in ("short", "letters"):
            self.send(encoded(self._bench.workload.make(kind, WARM_UP_COMMENTS)))
        self.until_routed()
        return self

    def __exit__(self, *_):
        stop(self.children)
        self._kafka.delete(rf"^{self.prefix}\.")

    def _start_earful(self):
        state = self._bench.folder / self.prefix
        self.environment = without_settings() | {
            "EARFUL_PREFIX": self.prefix,
            "EARFUL_KAFKA": self._kafka.address,
            "EARFUL_REDIS": self._bench.redis_url,
            "EARFUL_DATABASE": f"sqlite:///{state}.db",
            "EARFUL_STATE": str(state),
            "EARFUL_KEY": secrets.token_hex(32),
        }
        for command in (["migrate"], ["models", "install", self._bench.bundle]):
            subprocess.run([*EARFUL, *command], env=self.environment, check=True, capture_output=True)
        self.services = [Served(self._bench.children, stage, self.environment) for stage in STAGES]
        return [service.until_ready().child for service in self.services]

    def _start_peer(self):
        for name in ("comments", "signatures"):
            self._kafka.create(f"{self.prefix}.{name}", PARTITIONS, max_message_bytes=2**23)
        routes = {*FIXED_ROUTES, *(row["department"] for row in self._bench.train_rows if row.get("department"))}
        for name in (f"replies.{ORG}", *(f"routed.{ORG}.{route}" for route in routes)):
            self._kafka.create(f"{self.prefix}.{name}", max_message_bytes=2**23)
        module = [sys.executable, "-m", f"tests.benchmarks.speed.{PEERS[self._system]}"]
        where = [self._kafka.address, self.prefix, str(self._bench.fasttext)]
        return [self._bench.children.start(f"{self.prefix}-{stage}", [*module, stage, *where]) for stage in STAGES]

    def send(self, records):
        keys, values = records
        self._kafka.produce(self.comments, values, keys, **{"linger.ms": 50})
        self.sent += len(values)

    @contextmanager
    def frozen(self):
        """While a backlog is written. It must take less than a session's time-out."""
        for child in self.children:
            os.kill(child.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for child in self.children:
                os.kill(child.process.pid, signal.SIGCONT)

    def until_routed(self):
        def done():
            assert all(child.running for child in self.children), [child.last_words(20) for child in self.children]
            time.sleep(0.1)
            return self._routed_count() >= self.sent

        eventually(done, PATIENCE_SECONDS, f"{self._system} to route {self.sent} comments")

    def _routed_count(self):
        topics = self._kafka.topics(self.routed)
        ends = {TopicPartition(topic, n): OffsetSpec.latest() for topic, numbers in topics.items() for n in numbers}
        found = self._kafka.admin.list_offsets(ends).values() if ends else ()
        return sum(end.result().offset for end in found if not end.exception())

    def cpu_seconds(self):
        """Of each stage, and then of the broker."""
        return [sum(psutil.Process(c.process.pid).cpu_times()[:4]) for c in (*self.children, self._bench.broker)]


def encoded(made):
    return [comment["id"] for comment, _ in made], [orjson.dumps(comment) for comment, _ in made]
