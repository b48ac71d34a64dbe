"""Peak memory on a backlog, in which every comment brings a word never seen before."""

import re
import time
from pathlib import Path

from tests.benchmarks.speed.bench import table
from tests.benchmarks.speed.pipeline import STAGES, Pipeline, encoded

BACKLOG = 5_000_000
PIECE = 100_000


def measure(bench):
    """Each stage is stopped while its backlog grows. Linux only."""
    lines = []
    with Pipeline(bench, "Earful") as pipeline:
        featurizer, scorer = pipeline.services
        for count in (bench.sized(BACKLOG // 10), bench.sized(BACKLOG)):
            featurizer.stop()
            scorer.stop()
            for start in range(0, count, PIECE):
                pipeline.send(encoded(bench.workload.make("short", min(PIECE, count - start))))
            featurizer.child.start()
            while bench.kafka.committed(f"{pipeline.prefix}.featurizer", pipeline.comments) < pipeline.sent:
                assert featurizer.child.running, featurizer.child.last_words(20)
                time.sleep(1)
            scorer.child.start()
            pipeline.until_routed()
            lines.append((f"{count:,}", *(_peak_megabytes(service.process.pid) for service in pipeline.services)))
    table("Memory on a backlog", ["Comments", *(f"{stage.capitalize()}, peak MB" for stage in STAGES)], lines)


def _peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024
