"""One fault on one fresh installation, under load."""

import os
import secrets
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from earful.database.connection import Database
from earful.database.labels import labelled_comments
from earful.encryption import MasterKeys
from earful.errors import Unavailable
from earful.topics import Topics
from earful_services.stack.children import Children
from tests.benchmarks.chaos.traffic import ORG, Downstream, Upstream, comment
from tests.processes import Served, without_settings
from tests.servers import eventually

RECOVERY_SECONDS = 30
# Comments a second. More than one replica can take would time the backlog, and not the fault.
RATE, RECOMMENDER_RATE = 15_000, 3000
# Enough that every partition has one.
PROBES = 100
GIVE_UP_SECONDS = 150
QUIET_SECONDS = 20


@dataclass
class Result:
    fault: str
    comments: int = 0
    labels: int = 0
    lost: int = 0
    duplicated: int = 0
    dead_letters: int = 0
    recovery_seconds: float = 0
    problems: list = field(default_factory=list)


class Trial(ExitStack):
    """`grounds` has the servers. A fault calls `begin`, does its harm, and calls `recover` as that ends."""

    def __init__(self, name, grounds, count):
        super().__init__()
        self.grounds, self.kafka, self.count = grounds, grounds.kafka, count
        self.result = Result(name)
        self.topics = Topics(f"chaos-{secrets.token_hex(4)}")
        self.folder = grounds.folder / name
        self.children = self.enter_context(Children(self.folder))
        self.services = {}
        self.poison, self.forbidden = set(), set()
        self._probes_sent = 0

    def begin(self, *more_services, sabotaged=None, before_load=None):
        """Start the services and the load, and return when a fifth of it has been sent."""
        self._configure()
        for name in dict.fromkeys(("adapter", "featurizer", "scorer", "archiver", *more_services)):
            self.services[name] = self.start(name, *(sabotaged or {}).get(name, ()))
        for service in self.services.values():
            service.until_ready()
        if before_load:
            before_load(self)
        rate = RECOMMENDER_RATE if "recommender" in self.services else RATE
        token = self.environment["EARFUL_TOKEN"]
        self.upstream = Upstream(self.kafka, self.topics, self.services["adapter"].url, token, self.count, rate)
        self.downstream = Downstream(self.kafka, self.topics)
        self.callback(self.downstream.finish)
        self.callback(setattr, self.upstream, "abandoned", True)
        self.upstream.start()
        self.downstream.start()
        eventually(lambda: len(self.upstream.comments) >= self.count / 5 or self.upstream.failure)

    def start(self, name, *sabotage):
        command = [sys.executable, "-P", str(Path(__file__).with_name("sabotage.py")), name, *sabotage]
        return Served(self.children, name, self.environment, command if sabotage else None)

    def probe(self):
        """Send new comments, each with a label, and give their routed events."""
        names = [f"probe{self._probes_sent + number}" for number in range(PROBES)]
        self._probes_sent += PROBES
        comments = [comment(name, number) for number, name in enumerate(names)]
        self.upstream.send(comments, comments, by_http=True)
        eventually(lambda: all(name in self.downstream.probes for name in names), GIVE_UP_SECONDS, "routing")
        return {name: self.downstream.probes[name] for name in names}

    def recover(self, also=lambda: True):
        """Time how long it is until new comments are routed and their labels are in the database."""
        started = time.monotonic()
        names = self.probe().keys()
        eventually(lambda: names <= self._stored_labels(), GIVE_UP_SECONDS, "the database")
        if "recommender" in self.services:
            eventually(lambda: all(name in self.downstream.recommended for name in names), GIVE_UP_SECONDS)
        eventually(also, GIVE_UP_SECONDS)
        self.result.recovery_seconds = max(self.result.recovery_seconds, time.monotonic() - started)

    def judge(self):
        self.upstream.finish()
        missing, changed_at = None, time.monotonic()
        while missing != 0 and time.monotonic() < changed_at + QUIET_SECONDS:
            time.sleep(0.5)
            if missing != (missing := self._missing()):
                changed_at = time.monotonic()
        self.downstream.finish()
        result, routed, dead = self.result, self.downstream.routed, self.downstream.dead
        result.comments, result.labels, result.lost = len(self.upstream.comments), len(self.upstream.labels), missing
        result.duplicated, result.dead_letters = routed.total() - len(routed), len(dead)
        for stage, absent in self._absent.items():
            if absent:
                print(f"{result.fault}: {len(absent):,} not {stage}, such as {sorted(absent)[:5]}", file=sys.stderr)
        checks = {
            "something was lost": result.lost,
            "a good record became a dead letter": dead.keys() - self.poison,
            "an aborted record was routed": routed.keys() & self.forbidden,
            "a service ended": not all(service.child.running for service in self.services.values()),
        }
        result.problems += [problem for problem, found in checks.items() if found]
        return result

    def _missing(self):
        """Comments neither routed nor dead; and routed comments and labels that have not reached where they go."""
        routed, dead = set(self.downstream.routed), set(self.downstream.dead)
        [[archived]] = self.database.rows(sa.text("SELECT count(DISTINCT key) FROM comments"))
        self._absent = {
            "routed": (self.upstream.comments | self.poison) - routed - dead,
            "archived": range(archived, len(routed)),
            "labelled": self.upstream.labels - self._stored_labels(),
            "recommended": routed - self.downstream.recommended if "recommender" in self.services else (),
        }
        return sum(map(len, self._absent.values()))

    def _stored_labels(self):
        try:
            with self.database.reading(ORG) as scope:
                stored = [labelled.feedback for labelled in labelled_comments(scope, 10**7)]
        except Unavailable:
            return set()
        time.sleep(0.2)
        return {feedback.id for feedback in stored if feedback.department == "baggage"}

    def _configure(self):
        key, url = secrets.token_hex(32), self.enter_context(self.grounds.new_database())
        self.database = Database(url, MasterKeys(key))
        self.callback(self.database.close)
        self.callback(self.grounds.kafka.delete, rf"^{self.topics.prefix}\.")
        self.callback(self.children.__exit__)
        self.environment = without_settings() | {
            "EARFUL_PREFIX": self.topics.prefix,
            "EARFUL_KAFKA": self.kafka.address,
            "EARFUL_REDIS": self.grounds.redis_url,
            "EARFUL_DATABASE": url,
            "EARFUL_KEY": key,
            "EARFUL_TOKEN": secrets.token_hex(16),
            "EARFUL_STATE": os.fspath(self.folder / "state"),
            "EARFUL_RETRAIN_LABELS": str(10**9),
        }
