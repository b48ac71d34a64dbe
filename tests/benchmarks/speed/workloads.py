"""Labelled comments to time: no text twice, and one word in twenty never seen before."""

import itertools
import random
import sys
from collections import defaultdict
from importlib.resources import files

import orjson

from tests import corpora

LETTER_BYTES = 2000
NEW_WORD_SHARE = 1 / 20
ORG = "airline"

_SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvwz" for vowel in ("a", "e", "i", "o", "u")]


def splits():
    """Rows to train on, and rows to make the load from."""
    if (corpora.SHARED / "corpora").is_dir():
        return corpora.records("airline", "train"), corpora.records("airline", "test")
    print("The public corpora are missing, so the starter corpus stands in. Accuracy means little.", file=sys.stderr)
    starter = (files("earful") / "starter" / "airline.jsonl").read_bytes().splitlines()
    rows = [orjson.loads(line) | {"org": ORG} for line in starter]
    return rows[::2], rows[1::2]


def new_words():
    """Pronounceable words of eight small letters, which the spelling corrector must look up. None comes twice."""
    base = len(_SYLLABLES)
    for count in itertools.count(1):
        number = count * 7_368_787 % base**4
        yield "".join(_SYLLABLES[number // base**place % base] for place in range(4))


class Workload:
    def __init__(self, rows):
        self._random, self._new_words, self._numbers = random.Random(0), new_words(), itertools.count()
        self._rows = rows
        self._alike = defaultdict(list)
        for row in rows:
            self._alike[row["complaint"], row.get("compliment"), row.get("department")].append(row["text"])

    def make(self, kind, count):
        """`short` comments or `letters`, with their labels. A letter joins comments that have the same labels."""
        made = []
        for row in self._random.choices(self._rows, k=count):
            text = row["text"]
            alike = self._alike[row["complaint"], row.get("compliment"), row.get("department")]
            while kind == "letters" and len(text) < LETTER_BYTES - 50:
                text += self._random.choice((" ", " ", " ", "\n\n")) + self._random.choice(alike)
            comment = {"id": f"c-{next(self._numbers)}", "org": ORG, "text": self._renewed(text), "source": "email"}
            made.append((comment, row))
        return made

    def _renewed(self, text):
        """Every text gets a new word, so none repeats. Short ones therefore have a few more than one in twenty."""
        words = text.split(" ")
        for _ in range(max(1, int(len(words) * NEW_WORD_SHARE + self._random.random()))):
            words.insert(self._random.randrange(len(words) + 1), next(self._new_words))
        return " ".join(words)


def accuracy(rows, complaints, departments):
    """Shares right, of complaints and of the departments that are labelled."""
    complaint = sum(row["complaint"] == said for row, said in zip(rows, complaints, strict=True)) / len(rows)
    judged = [row["department"] == said for row, said in zip(rows, departments, strict=True) if row.get("department")]
    return complaint, sum(judged) / len(judged)
