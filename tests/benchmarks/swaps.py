"""Swaps under load: how long each takes, whether any comment is lost or mixed, and whether memory grows."""

import argparse
import itertools
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import orjson

from earful.intake.records import labelled_from
from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.registry import history
from earful.training.train import train
from tests.benchmarks.installation import Installation, megabytes
from tests.benchmarks.speed.bench import table
from tests.benchmarks.speed.workloads import ORG, splits
from tests.servers import eventually

TICK_SECONDS = 0.01
PATIENCE_SECONDS = 120


class Traffic:
    """Numbered comments at a steady rate, and what an outside consumer sees of them."""

    def __init__(self, site, texts, departments_of):
        self._site, self._texts, self._departments_of = site, texts, departments_of
        self.sending, self.watching = threading.Event(), threading.Event()
        self.sending.set()
        self.watching.set()
        self.sent = self.received = self.mixed = 0
        self.ids, self.places, self.first_seen = set(), set(), {}

    def send(self, rate):
        producer, started = self._site.kafka.producer(), time.monotonic()
        texts = itertools.cycle(self._texts)
        while self.sending.is_set():
            while self.sent < rate * (time.monotonic() - started):
                comment = {"id": str(self.sent), "org": ORG, "text": next(texts)}
                producer.produce(self._site.topics.comments, orjson.dumps(comment), comment["id"])
                self.sent += 1
            producer.poll(0)
            time.sleep(TICK_SECONDS)
        producer.flush()

    def watch(self):
        with closing(self._site.kafka.follow(self._site.topics.routed_pattern)) as arriving:
            while self.watching.is_set():
                for message in next(arriving):
                    event = orjson.loads(message.value())
                    # A duplicate is a second record in Kafka, and not one that this client has read twice.
                    self.places.add((message.topic(), message.partition(), message.offset()))
                    self.received = len(self.places)
                    self.ids.add(event["id"])
                    version = int(event["model"].partition("@")[2])
                    self.first_seen.setdefault(version, time.monotonic())
                    self.mixed += not {event["department"], *event["suggestions"]} <= self._departments_of(version)


def two_bundles(rows):
    """They share no department's name, so an event says which of them really made it."""
    made = []
    for prefix in ("even", "odd"):
        renamed = [
            row | {"department": f"{prefix}-{row['department']}"} if row.get("department") else row for row in rows
        ]
        made.append(train([labelled_from(row, "") for row in renamed], ORG, Organisation(), "fit", default_bundle()))
    return made


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swaps", type=int, default=200)
    parser.add_argument("--rate", type=int, default=5000, help="comments a second")
    options = parser.parse_args()
    train_rows, test_rows = splits()
    bundles = two_bundles(train_rows)
    departments = [set(bundle.departments) for bundle in bundles]
    with Installation() as site, ThreadPoolExecutor(2) as pool:
        database = site.use_database()
        history.install(database, ORG, bundles[1])
        site.serve("featurizer")
        scorer = site.serve("scorer")
        traffic = Traffic(site, [row["text"] for row in test_rows], lambda version: departments[version % 2])
        sending, watching = pool.submit(traffic.send, options.rate), pool.submit(traffic.watch)
        seconds, memory = [], []
        try:
            # The first two make the routed topics and compile the kernels.
            for swap in range(-2, options.swaps):
                if swap <= 0:
                    eventually(lambda: traffic.received and traffic.sent - traffic.received < options.rate / 2)
                started = time.monotonic()
                version = history.install(database, ORG, bundles[swap % 2])
                seconds.append(eventually(lambda v=version: traffic.first_seen.get(v), PATIENCE_SECONDS) - started)
                memory.append(megabytes(scorer.process))
            traffic.sending.clear()
            sending.result()
            deadline = time.monotonic() + PATIENCE_SECONDS
            eventually(lambda: len(traffic.ids) == traffic.sent or time.monotonic() > deadline)
        finally:
            traffic.sending.clear()
            traffic.watching.clear()
        watching.result()
    seconds, memory = seconds[2:], memory[2:]
    lost, duplicated = traffic.sent - len(traffic.ids), len(traffic.places) - len(traffic.ids)
    quarter = max(1, len(memory) // 4)
    rows = [
        ("From storing a bundle to a consumer's first event from it, median", f"{statistics.median(seconds):.2f} s"),
        ("The slowest", f"{max(seconds):.2f} s"),
        ("Comments sent, lost, duplicated", f"{traffic.sent:,}, {lost}, {duplicated}"),
        ("Events that their named bundle did not make", traffic.mixed),
        (
            "Scorer's memory after each quarter of the swaps",
            ", ".join(f"{it:.0f}" for it in memory[quarter - 1 :: quarter]) + " MB",
        ),
    ]
    size = len(bundles[0].split()[0]) / 2**20
    table(
        f"{options.swaps} swaps of a {size:.1f} MB bundle at {options.rate:,} comments a second",
        ("Measure", "Result"),
        rows,
    )
    sys.exit(bool(lost or duplicated or traffic.mixed))


if __name__ == "__main__":
    main()
