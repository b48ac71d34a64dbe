"""`earful triage` on a million rows and on ten, as whole processes."""

import csv
import os
import subprocess
import sys
import time

import orjson

from tests.benchmarks.speed.bench import KINDS, lead, shares, table
from tests.benchmarks.speed.workloads import accuracy
from tests.processes import EARFUL, without_settings

ROWS = {"short": 1_000_000, "letters": 100_000}
# Linux counts a parent's memory in its child's peak, so a small process starts the one that is measured.
_MEASURED = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)"""


def write_rows(bench, kind, count):
    path, labels = bench.folder / f"{kind}-{count}.csv", []
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "org", "text", "source"])
        writer.writeheader()
        for start in range(0, count, 10_000):
            comments, rows = zip(*bench.workload.make(kind, min(10_000, count - start)), strict=True)
            writer.writerows(comments)
            labels += rows
    return path, labels


def run(command, output):
    """Seconds on the clock, CPU seconds, and peak megabytes."""
    started, before = time.monotonic(), os.times()
    with output.open("wb") as file:
        ended = subprocess.run(
            [sys.executable, "-c", _MEASURED, *command], env=without_settings(), stdout=file, stderr=subprocess.PIPE
        )
    assert ended.returncode == 0, ended.stderr.decode()
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.monotonic() - started, cpu, int(ended.stderr.split()[-1]) / 1024


def measure(bench):
    output, lines = bench.folder / "routed.jsonl", []
    ten = write_rows(bench, "short", 10)[0]
    small = {"starting model": [*EARFUL, "triage", ten], "own model": [*EARFUL, "triage", ten, "--model", bench.bundle]}
    starts = [(name, f"{sorted(run(command, output)[0] for _ in range(5))[2]:.2f}") for name, command in small.items()]
    for kind in KINDS:
        path, labels = write_rows(bench, kind, bench.sized(ROWS[kind]))
        commands = {
            "Earful": [*EARFUL, "triage", path, "--model", bench.bundle],
            "pandas and fastText": [sys.executable, "-m", "tests.benchmarks.speed.script", path, bench.fasttext],
        }
        ours = None
        for name, command in commands.items():
            seconds, cpu, megabytes = run(command, output)
            ours = ours or seconds
            with output.open("rb") as file:
                said = [(event["complaint"], event["department"]) for event in map(orjson.loads, file)]
            output.unlink()
            right = shares(accuracy(labels, *zip(*said, strict=True)))
            figures = (f"{seconds:.1f}", lead(seconds, ours), f"{cpu:.1f}", f"{megabytes:.0f}")
            lines.append((f"{len(labels):,} {kind}", name, *figures, right))
        path.unlink()
    headings = ["CSV rows", "System", "Seconds", "Earful's lead", "CPU seconds", "Peak MB", "Complaint / department"]
    table("A file to JSON Lines", headings, lines)
    table("`earful triage` on ten comments", ["Model", "Seconds, median of 5"], starts)
