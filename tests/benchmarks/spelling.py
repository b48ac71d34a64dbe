"""Spelling correction on real misspellings (ETS TOEFL-Spell), beside SymSpell.

Essays with an even number are for choosing settings, and those with an odd number for reporting.
"""

import csv
import sys
from importlib.resources import files

from symspellpy import SymSpell, Verbosity

from earful.events import Comment
from earful.signatures.featurizer import featurize
from tests.corpora import SHARED


def misspellings(parity):
    with (SHARED / "samples/spelling/Annotations.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        (row["Misspelling"].lower(), row["Correction"].lower())
        for row in rows
        if row["Type"] == "M" and int(row["Filename"]) % 2 == parity
    ]


def earful(words):
    signatures = featurize([Comment(word) for word in words])
    changes = ([pair for pair in signatures.tokens(row) if pair[0] != pair[1]] for row in range(len(words)))
    return [changed[0][1] if changed else word for word, changed in zip(words, changes, strict=True)]


def symspell():
    speller = SymSpell()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    return lambda words: [speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term for word in words]


def shares(correct, pairs):
    """Of misspellings: put right, changed to a wrong word, left. Of distinct right spellings: changed."""
    results = list(zip(correct([typed for typed, _ in pairs]), pairs, strict=True))
    right = sum(got == meant for got, (_, meant) in results) / len(pairs)
    left = sum(got == typed != meant for got, (typed, meant) in results) / len(pairs)
    sound = sorted({meant for _, meant in pairs if meant.isalpha()})
    spoilt = sum(got != word for got, word in zip(correct(sound), sound, strict=True)) / len(sound)
    return right, 1 - right - left, left, spoilt


def main():
    pairs = misspellings(0 if "--tuning" in sys.argv else 1)
    print(f"{len(pairs)} misspellings\n{'':10}{'right':>8}{'wrong':>8}{'left':>8}{'right spellings changed':>26}")
    for name, correct in (("Earful", earful), ("SymSpell", symspell())):
        right, wrong, left, spoilt = shares(correct, pairs)
        print(f"{name:10}{right:8.1%}{wrong:8.1%}{left:8.1%}{spoilt:26.1%}")


if __name__ == "__main__":
    main()
