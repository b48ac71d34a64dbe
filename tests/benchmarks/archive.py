"""The archiver, feedback import and the console's queries, at the usual size and ten times it, on both databases."""

import argparse
import statistics
import subprocess
import time
from datetime import UTC, datetime

import msgspec

from earful.database import queues
from earful.database.queues import Filter
from earful.database.tallies import tally
from tests.benchmarks.installation import Installation, cpu_seconds, megabytes
from tests.benchmarks.speed.bench import table
from tests.database.examples import many
from tests.database.fixtures import new_postgres_database
from tests.learning.examples import labels
from tests.processes import EARFUL
from tests.servers import eventually, running_postgres

PATIENCE_SECONDS = 1800
CHUNK = 50_000
JANUARY = {"since": datetime(2026, 1, 5, tzinfo=UTC), "until": datetime(2026, 1, 25, tzinfo=UTC)}

QUERIES = {
    "The size of every queue": lambda database: queues.route_sizes(database, "airline"),
    "A queue": lambda database: queues.queue(database, "airline", Filter(route="general")),
    "A queue by topic, field and date": lambda database: queues.queue(
        database, "airline", Filter(route="baggage", topic="bags", fields={"origin": "LHR"}, **JANUARY)
    ),
    "One comment": lambda database: queues.cases_with_id(database, "airline", "c-777"),
    "Themes by month": lambda database: tally(database, "airline", Filter(), "month"),
    "Themes by flight": lambda database: tally(database, "airline", Filter(), "flight_number"),
    "Themes by employee": lambda database: tally(database, "airline", Filter(), "employees"),
}


def fill(site, count):
    for first in range(0, count, CHUNK):
        by_route = {}
        for routed in many(min(CHUNK, count - first), first=first):
            by_route.setdefault(routed.route, []).append(msgspec.json.encode(routed))
        for route, values in by_route.items():
            site.kafka.produce(site.topics.routed("airline", route), values)


def measure(site, url, count):
    database, figures = site.use_database(url), {}
    archiver = site.serve("archiver")
    started, cpu, early = (
        time.monotonic(),
        cpu_seconds(archiver.process),
        archiver.metric("earful_archived_comments_total"),
    )
    eventually(lambda: archiver.metric("earful_archived_comments_total") == count, PATIENCE_SECONDS)
    figures["Comments archived a second"] = f"{(count - early) / (time.monotonic() - started):,.0f}"
    figures["The same, a second of the archiver's CPU"] = (
        f"{(count - early) / (cpu_seconds(archiver.process) - cpu):,.0f}"
    )
    figures["Archiver's memory, MB"] = f"{megabytes(archiver.process):.0f}"
    archiver.stop()
    for name, query in QUERIES.items():
        figures[f"{name}, ms"] = f"{1000 * statistics.median(timed(query, database) for _ in range(5)):.0f}"

    history = site.folder / "history.jsonl"
    history.write_bytes(msgspec.json.Encoder().encode_lines(labels("airline", count // 10)))
    trainer = site.serve("trainer", EARFUL_RETRAIN_LABELS=str(count))
    started = time.monotonic()
    subprocess.run([*EARFUL, "feedback", history], check=True, capture_output=True)
    eventually(lambda: trainer.metric("earful_feedback_total") == count // 10, PATIENCE_SECONDS)
    figures["`earful feedback` of a tenth as many rows, until stored, s"] = f"{time.monotonic() - started:.1f}"
    trainer.stop()
    database.close()
    # The next database reads the same routed comments from their start.
    site.kafka.delete(site.topics.feedback)
    groups = [site.topics.group(name) for name in ("archiver", "trainer")]
    for deleted in site.kafka.admin.delete_consumer_groups(groups).values():
        deleted.exception()
    return figures


def timed(query, database):
    started = time.monotonic()
    query(database)
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comments", type=int, nargs="+", default=[100_000, 1_000_000])
    columns = {}
    with running_postgres() as postgres:
        for count in parser.parse_args().comments:
            with Installation() as site:
                fill(site, count)
                columns[f"SQLite, {count:,}"] = measure(site, None, count)
                columns[f"PostgreSQL, {count:,}"] = measure(site, new_postgres_database(postgres.url), count)
    rows = [(name, *(column[name] for column in columns.values())) for name in next(iter(columns.values()))]
    table("The database", ("Measure", *columns), rows)


if __name__ == "__main__":
    main()
