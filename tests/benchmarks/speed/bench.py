"""What the measures share: the load, the models, the servers, and the way that figures are printed."""

import subprocess
import sys
from functools import cached_property

import orjson

from tests.benchmarks.speed import peer
from tests.benchmarks.speed.workloads import ORG, Workload, splits
from tests.clients import Kafka
from tests.processes import EARFUL, without_settings
from tests.servers import start_kafka, start_redis

KINDS = ("short", "letters")


class Bench:
    def __init__(self, folder, children, scale, bundle=None):
        self.folder, self.children, self._scale, self._bundle = folder, children, scale, bundle
        self.train_rows, self.test_rows = splits()
        self.workload = Workload(self.test_rows)

    def sized(self, count):
        return max(10, int(count * self._scale))

    @cached_property
    def bundle(self):
        """Earful's default `auto` model."""
        if self._bundle:
            return self._bundle
        print("Training Earful's model", file=sys.stderr)
        rows, bundle = self.folder / "train.jsonl", self.folder / f"{ORG}.bundle"
        rows.write_bytes(b"\n".join(map(orjson.dumps, self.train_rows)))
        command = [*EARFUL, "train", rows, "--org", ORG, "--out", bundle]
        subprocess.run(command, env=without_settings(), stdout=subprocess.DEVNULL, check=True)
        return bundle

    @cached_property
    def fasttext(self):
        path = self.folder / "fasttext.bin"
        peer.train(self.train_rows, path)
        return path

    @cached_property
    def kafka(self):
        self.broker, address = start_kafka(self.children, self.folder / "kafka", {"log.segment.delete.delay.ms": 1000})
        return Kafka(address)

    @cached_property
    def redis_url(self):
        return start_redis(self.children, self.folder / "redis")[1]


def table(title, headings, rows):
    """In Markdown, as the docs have it."""
    cells = [headings, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def lead(theirs, ours):
    """How many times as fast Earful is, from the two costs."""
    return "" if theirs is ours else f"{theirs / ours:.2f}x"


def shares(pair):
    return " / ".join(f"{share:.3f}" for share in pair)
