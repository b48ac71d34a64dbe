"""What is asked of each corpus, and how answers are measured."""

import tomllib
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from tests import corpora

HEADS = {
    "airline": ("complaint", "department"),
    "brands": ("complaint",),
    "patients": ("topics", "complaint"),
    "restaurants": ("topics",),
    "banking": ("department",),
    "trusts": ("complaint", "department"),
}
DESCRIPTIONS = tomllib.loads((Path(__file__).parent / "descriptions.toml").read_text(encoding="utf-8"))
RESAMPLES = 1000
ROUTING_PRECISION = 0.9


class Split(NamedTuple):
    corpus: str
    train: list[dict]
    test: list[dict]

    @classmethod
    def of(cls, corpus, validation):
        """With `validation`, a quarter of the training split stands in for the test split."""
        train = corpora.records(corpus, "train")
        if not validation:
            return cls(corpus, train, corpora.records(corpus, "test"))
        held = [zlib.crc32(row["text"].encode()) % 4 == 0 for row in train]
        return cls(corpus, *([row for row, its in zip(train, held, strict=True) if its == side] for side in (0, 1)))


class Answer(NamedTuple):
    """One head on every test comment. A department is the highest score; any other label is a score above 0."""

    classes: list[str]
    scores: np.ndarray


def labels_of(row, head):
    if head == "complaint":
        return [head] if row[head] else []
    return row[head] if head == "topics" else [row[head]]


def classes_of(rows, head):
    return sorted({label for row in rows if head in row for label in labels_of(row, head)})


def truth_of(rows, head, classes):
    return np.array([[name in labels_of(row, head) for name in classes] for row in rows])


class Marked:
    """An answer beside the labels of the test comments that have them."""

    def __init__(self, rows, head, answer):
        asked = [row for row in rows if head in row]
        scores, truth = answer.scores[[head in row for row in rows]], truth_of(asked, head, answer.classes)
        if head == "department":
            said, second, best = scores.argmax(axis=1)[:, None] == range(len(answer.classes)), *np.sort(scores).T[-2:]
            self._confidence = best - second
        else:
            said, self._confidence = scores > 0, np.abs(scores).min(axis=1)
        self._hits, self._said = (said & truth).sum(axis=1), said.sum(axis=1)
        self._wanted = np.array([len(labels_of(row, head)) for row in asked])
        self._right = (self._hits == self._said) & (self._hits == self._wanted)
        self._head, self._scores, self._truth, self._decisions = head, scores, truth, said

    def score(self, rows=slice(None)):
        """Accuracy, or micro F1 for topics."""
        if self._head != "topics":
            return self._right[rows].mean(axis=-1)
        return 2 * self._hits[rows].sum(axis=-1) / (self._said + self._wanted)[rows].sum(axis=-1)

    def with_interval(self):
        resamples = np.random.default_rng(0).integers(len(self._right), size=(RESAMPLES, len(self._right)))
        low, high = np.quantile(self.score(resamples), [0.025, 0.975])
        return f"{figure(self.score())} ({figure(low)}-{figure(high)})"

    def macro_f1(self):
        sizes = self._decisions.sum(axis=0) + self._truth.sum(axis=0)
        return np.mean(2 * (self._decisions & self._truth).sum(axis=0) / np.maximum(sizes, 1))

    def routed_share(self):
        """The largest share, surest first, of which ROUTING_PRECISION is wholly right."""
        right = self._right[np.argsort(-self._confidence, kind="stable")]
        enough = np.flatnonzero(np.cumsum(right) >= ROUTING_PRECISION * np.arange(1, len(right) + 1))
        return (enough[-1] + 1) / len(right) if len(enough) else 0

    def precision_at(self, recall):
        hits = np.cumsum(self._truth.ravel()[np.argsort(-self._scores.ravel())])
        reached = min(np.searchsorted(hits, recall * self._wanted.sum()), len(hits) - 1)
        return hits[reached] / (reached + 1)


def figure(value):
    return f"{value:.3f}".removeprefix("0")


def show(title, columns, rows):
    table = Table(*columns, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    print(f"\n{title}")
    Console(width=200, markup=False, highlight=False).print(table)
