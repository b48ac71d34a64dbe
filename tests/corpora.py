"""The public corpora and samples, which lie outside the repository."""

import gzip
import os
from pathlib import Path

import orjson
import pytest

from earful.intake.records import parse_feedback

SHARED = Path(os.environ.get("EARFUL_TEST_DATA") or Path(__file__).resolve().parents[2] / "shared")

needs_shared = pytest.mark.skipif(
    not (SHARED / "corpora").is_dir(), reason="the public corpora are not in ../shared or EARFUL_TEST_DATA"
)


def path(corpus, split):
    return SHARED / "corpora" / corpus / f"{split}.jsonl.gz"


def lines(corpus, split):
    return gzip.decompress(path(corpus, split).read_bytes()).splitlines()


def records(corpus, split):
    return [orjson.loads(line) for line in lines(corpus, split)]


def as_labelled(rows):
    values = [orjson.dumps(row) for row in rows]
    passed, refused = parse_feedback(values, str, [0] * len(values))
    assert not refused
    return list(passed.values())


def labelled(corpus, split):
    return as_labelled(records(corpus, split))
