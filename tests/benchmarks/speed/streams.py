"""Comments topic to routed topics, by the CPU time of both stages' processes."""

from collections import defaultdict
from contextlib import ExitStack
from itertools import product

import numpy as np
import orjson

from tests.benchmarks.speed.bench import KINDS, lead, shares, table
from tests.benchmarks.speed.pipeline import PEERS, Pipeline, encoded
from tests.benchmarks.speed.workloads import accuracy

COMMENTS = {"short": 150_000, "letters": 20_000}
TURNS = 4


def measure(bench):
    """The systems take turns, so that they meet the same machine. The first turn only warms the broker."""
    loads = {kind: [bench.workload.make(kind, bench.sized(COMMENTS[kind])) for _ in range(TURNS)] for kind in KINDS}
    costs, right = defaultdict(float), {}
    with ExitStack() as running:
        pipelines = {system: running.enter_context(Pipeline(bench, system)) for system in ("Earful", *PEERS)}
        for turn, kind in product(range(TURNS), KINDS):
            records, count = encoded(loads[kind][turn]), len(loads[kind][turn]) * (TURNS - 1)
            for system, pipeline in pipelines.items():
                costs[kind, system] += _cpu_seconds(pipeline, records) * 1e6 / count * bool(turn)
        for system, pipeline in pipelines.items():
            events = (orjson.loads(message.value()) for message in bench.kafka.consume(pipeline.routed))
            said = {event["id"]: (event["complaint"], event["department"]) for event in events}
            for kind, backlogs in loads.items():
                judged = [(row, *said[comment["id"]]) for backlog in backlogs for comment, row in backlog]
                right[kind, system] = accuracy(*zip(*judged, strict=True))
    lines = []
    for kind in KINDS:
        totals = {system: costs[kind, system][:2].sum() for system in ("Earful", *PEERS)}
        for system, total in totals.items():
            parts = (f"{cost:.1f}" for cost in costs[kind, system])
            speed = (f"{1e6 / total:,.0f}", lead(total, totals["Earful"]))
            lines.append((kind, system, *speed, *parts, shares(right[kind, system])))
    speed = ["Comments a CPU-second", "Earful's lead", "Featurizer µs", "Scorer µs", "Broker µs"]
    table("Comments topic to routed topics", ["Load", "System", *speed, "Complaint / department"], lines)


def _cpu_seconds(pipeline, records):
    with pipeline.frozen():
        pipeline.send(records)
        before = pipeline.cpu_seconds()
    pipeline.until_routed()
    return np.subtract(pipeline.cpu_seconds(), before)
