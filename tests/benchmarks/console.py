"""Times the console's pages on a million comments, and `earful themes`: `python -m tests.benchmarks.console`.

It exits with status 1 if a page's median is over the limit.
"""

import http.client
import itertools
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
import msgspec
import psutil
from msgspec.structs import replace

from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.registry.history import install
from earful.training.starter import starter_corpus
from earful.training.train import train
from tests.console.site import running
from tests.database.examples import many, store
from tests.processes import EARFUL

LIMIT_MS = 200
REQUESTS = 11
BATCH_COMMENTS = 10_000
VERSIONS = 10
PAGES = (
    "queues",
    "queues?route=baggage",
    "queues?route=general&page=1000",
    "queues?route=delays&topic=food&field=tier&value=gold&since=2026-01-02&until=2026-11-01",
    "queues?field=mileage_account&value=123456",
    "review",
    "comments/1234",
    "try",
    "models",
    "themes",
    "themes?by=day",
    "themes?by=origin",
    "themes?by=employees",
    "themes?by=flight_number",
    "themes?by=mileage_account",
)


def events(count, org):
    """One in ten waits for review, and three airports have troubles, so that the themes page quotes examples."""
    troubles = {"JFK": "bags", "AMS": "food", "SIN": "waiting"}
    for number, routed in enumerate(many(count, org=org)):
        if troubles.get(routed.comment.origin) in routed.topics:
            routed = replace(routed, complaint=True, compliment=False)
        yield routed if number % 10 else replace(routed, route="review")


def fill(database, count, org):
    every = events(count, org)
    while batch := list(itertools.islice(every, BATCH_COMMENTS)):
        store(database, *batch)


def page_times_ms(site, page):
    headers = {"Authorization": f"Bearer {site.token('large')}"}
    method, body = ("POST", "text=My+bagage+was+lost+at+JFK") if page == "try" else ("GET", None)
    with closing(http.client.HTTPConnection(site.url.removeprefix("http://"))) as connection:
        for _ in range(REQUESTS):
            started = time.perf_counter()
            connection.request(method, f"/o/large/{page}", body, headers)
            response = connection.getresponse()
            response.read()
            assert response.status == 200, (page, response.status)
            yield 1000 * (time.perf_counter() - started)


def time_pages(site):
    """Gives the slowest page's median."""
    print(f"{'median ms':>10} {'worst ms':>9} {'CPU ms':>7}  page")
    medians, console = [], psutil.Process(site.console.process.pid)
    for page in PAGES:
        before = sum(console.cpu_times()[:2])
        times = list(page_times_ms(site, page))
        cpu_ms = 1000 * (sum(console.cpu_times()[:2]) - before) / REQUESTS
        medians.append(statistics.median(times))
        print(f"{medians[-1]:10.0f} {max(times):9.0f} {cpu_ms:7.0f}  {page}", flush=True)
    return max(medians)


def time_command(site, folder, count):
    print(f"\n{'seconds':>10} {'CPU':>5} {'comments':>9}  earful themes --by flight_number")
    runs = [("the database", size, ["--org", org]) for size, org in ((count // 10, "usual"), (count, "large"))]
    for size in count // 100, count // 10:
        routed = list(events(size, "usual"))
        for kind, rows in ("routed events", routed), ("raw comments", [it.comment for it in routed]):
            path = folder / f"{kind} {size}.jsonl"
            path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
            runs.append((f"a file of {kind}", size, [path]))
    runs.sort()
    # The first use of the model compiles its kernels.
    subprocess.run([*EARFUL, "themes", *runs[0][2]], env=site.environment, capture_output=True, check=True)
    for source, size, arguments in runs:
        started, before = time.perf_counter(), sum(os.times()[2:4])
        command = [*EARFUL, "themes", "--by", "flight_number", *arguments]
        subprocess.run(command, env=site.environment, capture_output=True, check=True)
        seconds, cpu_seconds = time.perf_counter() - started, sum(os.times()[2:4]) - before
        print(f"{seconds:10.1f} {cpu_seconds:5.1f} {size:9,}  from {source}", flush=True)


@click.command()
@click.option("--comments", "count", type=click.IntRange(200_000), default=1_000_000, show_default=True)
@click.option("--database", metavar="URL", help="An empty PostgreSQL database, in place of SQLite.")
def main(count, database):
    settings = {"EARFUL_DATABASE": database} if database else {}
    with tempfile.TemporaryDirectory() as folder, running(Path(folder), **settings) as site:
        print(f"Storing {count:,} comments", flush=True)
        fill(site.database, count, "large")
        fill(site.database, count // 10, "usual")
        bundle = train(starter_corpus()[:200], "large", Organisation(), "evolve", default_bundle())
        for _ in range(VERSIONS):
            install(site.database, "large", bundle)
        slowest = time_pages(site)
        time_command(site, Path(folder), count)
    print(f"\nThe slowest page takes {slowest:.0f} ms; the limit is {LIMIT_MS}.")
    raise SystemExit(slowest >= LIMIT_MS)


if __name__ == "__main__":
    main()
