"""The cost of `earful train`, at the airline corpus's size and at ten times it, and of a small organisation's turn."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import orjson

from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.organisations import Organisation
from earful.training.gate import challenge
from tests import corpora
from tests.benchmarks.speed.workloads import Workload


def small_organisations(labels, count=30):
    base, rows, seconds, sizes = default_bundle(), corpora.labelled("airline", "train"), [], []
    for org in range(count):
        start = time.process_time()
        verdict = challenge(rows[org * labels :][:labels], "small", Organisation(), "auto", base, base)
        seconds.append(time.process_time() - start)
        sizes.append(Model(verdict.challenger).nbytes / 1000)
    print(f"{labels} labels, gate included: {statistics.median(seconds):.2f} CPU s, {statistics.median(sizes):.0f} kB")


def timed(file, method, rows):
    command = [sys.executable, "-m", "earful_services", "train", file, "--method", method, "--out", f"{file}.bundle"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, used = os.wait4(child.pid, 0)
    if child.returncode:
        raise click.ClickException(f"`earful train --method {method}` failed")
    print(f"{method}, {rows:,} rows: {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 1024:.0f} MB at most")


@click.command(help=__doc__)
@click.argument("methods", nargs=-1)
def main(methods):
    for labels in 50, 250:
        small_organisations(labels)
    records = corpora.records("airline", "train")
    # Each copy gains words never seen before, so the vocabulary grows too.
    larger = [row | comment for comment, row in Workload(records).make("short", 10 * len(records))]
    with tempfile.TemporaryDirectory() as folder:
        for rows in records, larger:
            file = Path(folder) / "train.jsonl"
            file.write_bytes(b"\n".join(map(orjson.dumps, rows)))
            for method in methods or ("fit", "evolve", "auto"):
                timed(file, method, len(rows))


if __name__ == "__main__":
    main()
