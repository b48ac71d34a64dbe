"""The linear part: TF-IDF words, word pairs and character n-grams, with metadata and record fields.

A comment's logits are `(its words' rows + its pairs' rows) / sqrt(its words' mass) + its facts' rows + bias`. A word's
n-grams depend on the word alone, so training folds them into its row. A new word's row is summed once a batch, from
its n-grams: nothing is kept between batches, so nothing can grow or go stale.

Rows are 16-bit counts of each column's `steps`. The last column of a word's row is its mass: its squared IDF,
which is greatest for a new word.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Floats, Hashes, Ints, aligned
from earful.compiled import kernel, lean_kernel
from earful.errors import Unusable
from earful.models.facts import Facts
from earful.models.features import FIRST_WORD, gram_keys, pair_key
from earful.models.index import index_of, row_of, rows_of
from earful.models.lanes import LANES, add_shorts, copy_shorts, no_sums, store_sums
from earful.models.parts import Evidence, Part
from earful.prefetching import warm
from earful.signatures.batch import Signatures

Shorts = NDArray[np.int16]

KIND: Final = "linear"
MIN_MASS: Final = 1.0
MOST_STEPS: Final = 32_767
_TABLES: Final = ("word", "gram", "pair")


class Scorer:
    def __init__(self, part: Part) -> None:
        self.facts = Facts(dict(part.meta["fields"]))
        self._indexes = tuple(index_of(part.arrays[f"{kind}_keys"]) for kind in _TABLES)
        self.rows = tuple(part.arrays[f"{kind}_rows"] for kind in (*_TABLES, "fact"))
        self._bias, self.steps = part.arrays["bias"], part.arrays["steps"]
        heights = [len(part.arrays[f"{kind}_keys"]) + 1 for kind in _TABLES] + [len(self.facts)]
        width = len(self.steps)
        if [rows.shape for rows in self.rows] != [(height, width) for height in heights] or width % LANES:
            raise Unusable("the bundle is corrupt: its linear part's tables do not match")

    @property
    def nbytes(self) -> int:
        return sum(index.nbytes for index in self._indexes)

    def read(self, signatures: Signatures) -> "_Reading":
        words, tokens, offsets = signatures.words, signatures.corrected, signatures.offsets
        word_index, gram_index, pair_index = self._indexes
        word_rows, gram_rows, pair_rows, fact_rows = self.rows
        places, pairs = np.empty_like(tokens), np.empty_like(tokens)
        last_seen = np.zeros(len(words), np.int32)
        _look_up(pair_index, words.hashes, tokens, offsets, last_seen, places, pairs)
        rows = aligned((len(words) + 1, len(self.steps)), np.int16)
        new_words = _known_rows(word_index, word_rows, words.hashes, last_seen, rows)
        grams, gram_offsets = gram_keys(words.letters, words.offsets, new_words)
        _spell_rows(gram_rows, rows_of(gram_index, grams), gram_offsets, new_words, rows)
        facts = self.facts.of(signatures)
        logits, scales = _logits(rows, places, pair_rows, pairs, offsets, self.steps, fact_rows, facts, self._bias)
        return _Reading(logits, self, offsets, rows, places, pairs, facts, scales)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    scorer: Scorer
    offsets: Ints
    rows: Shorts
    places: Ints
    pairs: Ints
    facts: Ints
    scales: Floats

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        _, _, pair_rows, fact_rows = self.scorer.rows
        scaled = weights * self.scales * self.scorer.steps[columns]
        _add_shares(self.rows, self.places, self.offsets, columns, scaled, evidence.tokens)
        _add_shares(pair_rows, self.pairs, self.offsets, columns, scaled, evidence.pairs)
        self.scorer.facts.explain(self.facts, fact_rows, columns, weights, evidence)


@lean_kernel
def _look_up(
    index: Hashes, hashes: Hashes, tokens: Ints, offsets: Ints, last_seen: Ints, places: Ints, pairs: Ints
) -> None:
    """Each token's word, from 1, or 0 if its comment used it before; and its pair's row. Marks the words in use."""
    for comment in range(len(offsets) - 1):
        for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            word = np.uint32(tokens[token])
            places[token] = (tokens[token] + 1) * (last_seen[word] <= comment)
            last_seen[word] = comment + 1
    warm(index, len(tokens))
    for comment in range(len(offsets) - 1):
        before = FIRST_WORD
        for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            its = hashes[np.uint32(tokens[token])]
            pairs[token], before = row_of(index, pair_key(before, its)), its


@kernel
def _known_rows(index: Hashes, table: Shorts, hashes: Hashes, in_use: Ints, rows: Shorts) -> Ints:
    """Fill a row for each word in use, from row 1. Gives the words whose rows are yet to be made."""
    width, used, count = table.shape[1], np.empty(len(hashes) + 1, np.int32), 0
    for word in range(len(hashes)):
        used[np.uint64(count)] = word
        count += in_use[word] > 0
    found, new_words, new = np.empty(count, np.int32), np.empty(count + 1, np.int32), 0
    warm(index, 2 * count)
    for place in range(count):
        found[place] = row_of(index, hashes[np.uint32(used[place])])
    warm(table, count)
    rows[0] = 0
    for place in range(count):
        new_words[np.uint64(new)] = used[place]
        new += found[place] == 0
        for lane in range(0, width, LANES):
            copy_shorts(rows, (used[place] + 1) * width + lane, table, found[place] * width + lane)
    return new_words[:new]


@kernel
def _spell_rows(table: Shorts, grams: Ints, offsets: Ints, words: Ints, rows: Shorts) -> None:
    width = table.shape[1]
    totals = np.empty(width, np.float32)
    warm(table, len(grams))
    for place, word in enumerate(words):
        for lane in range(0, width, LANES):
            sums = no_sums()
            for at in range(np.uint64(offsets[place]), np.uint64(offsets[place + 1])):
                sums = add_shorts(table, grams[at] * width + lane, sums)
            store_sums(totals, lane, sums)
        row = np.uint64(word + 1)
        for column in range(width):
            rows[row, column] = min(max(int(totals[column]), -MOST_STEPS), MOST_STEPS)
        rows[row, width - 1] = MOST_STEPS


@kernel
def _logits(
    rows: Shorts, places: Ints, pair_rows: Shorts, pairs: Ints, offsets: Ints, steps: Floats, fact_rows: Floats,
    facts: Ints, bias: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Also gives (comments, 1): what each comment's text was scaled by."""
    width = len(steps)
    logits, scales = np.empty((len(facts), width), np.float32), np.empty((len(facts), 1), np.float32)
    pair_sums = np.empty(width, np.float32)
    warm(pair_rows, len(pairs))
    for comment in range(len(facts)):
        for lane in range(0, width, LANES):
            # Two sums, since each addition must wait for the one before it.
            of_words, of_pairs = no_sums(), no_sums()
            for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
                of_words = add_shorts(rows, places[token] * width + lane, of_words)
                of_pairs = add_shorts(pair_rows, pairs[token] * width + lane, of_pairs)
            store_sums(logits, comment * width + lane, of_words)
            store_sums(pair_sums, lane, of_pairs)
        mass = logits[comment, width - 1] * steps[width - 1] + np.float32(MIN_MASS)
        scale = scales[comment, 0] = np.float32(1) / np.sqrt(mass)
        for column in range(width):
            logits[comment, column] = (logits[comment, column] + pair_sums[column]) * steps[column] * scale + bias[
                column
            ]
        for slot in range(facts.shape[1]):
            fact = np.uint32(facts[comment, slot])
            for column in range(width):
                logits[comment, column] += fact_rows[fact, column]
    return logits, scales


@lean_kernel
def _add_shares(table: Shorts, rows: Ints, offsets: Ints, columns: Ints, weights: Floats, shares: Floats) -> None:
    """Add to each token's share the two weighted columns, its comment's, of its row."""
    warm(table, len(rows))
    for comment in range(len(columns)):
        first, second = np.uint64(columns[comment, 0]), np.uint64(columns[comment, 1])
        first_weight, second_weight = weights[comment, 0], weights[comment, 1]
        if first_weight or second_weight:
            for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
                row = np.uint32(rows[token])
                shares[token] += first_weight * np.float32(table[row, first]) + second_weight * np.float32(
                    table[row, second]
                )
