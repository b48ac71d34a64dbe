"""The linear part: TF-IDF words, word pairs and character n-grams, with metadata and record fields.

A comment's logits are `(its words' rows + its pairs' rows) / sqrt(its words' mass) + its facts' rows + bias`. A word's
n-grams depend on the word alone, so training folds them into its row. A new word's row is summed once a batch, from
its n-grams: nothing is kept between batches, so nothing can grow or go stale.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from earful.arrays import Floats, Hashes, Ints
from earful.compiled import kernel
from earful.errors import Unusable
from earful.models.facts import Facts
from earful.models.features import distinct_words, gram_keys, pair_keys
from earful.models.index import index_of, row_of, rows_of
from earful.models.parts import Evidence, Part
from earful.signatures.batch import Signatures

# Rows are padded to a multiple of this. The last column of a word's row is its mass: its squared IDF.
LANES: Final = 4
MIN_MASS: Final = 1.0


class Scorer:
    def __init__(self, part: Part) -> None:
        self._facts, self._new_word_mass = Facts(dict(part.meta["fields"])), np.float32(part.meta["new_word_mass"])
        self._indexes = tuple(index_of(part.arrays[f"{kind}_keys"]) for kind in ("word", "gram", "pair"))
        self._rows = tuple(part.arrays[f"{kind}_rows"] for kind in ("word", "gram", "pair", "fact"))
        self._bias = part.arrays["bias"]
        heights = [len(part.arrays[f"{kind}_keys"]) + 1 for kind in ("word", "gram", "pair")] + [len(self._facts)]
        if [rows.shape for rows in self._rows] != [(height, len(self._bias)) for height in heights]:
            raise Unusable("the bundle is corrupt: its linear part's tables do not match")

    @property
    def nbytes(self) -> int:
        return sum(index.nbytes for index in self._indexes)

    def read(self, signatures: Signatures) -> "_Reading":
        words, tokens, offsets = signatures.words, signatures.corrected, signatures.offsets
        word_index, gram_index, pair_index = self._indexes
        word_rows, gram_rows, pair_rows, fact_rows = self._rows
        used, places = distinct_words(tokens, offsets, len(words))
        rows, new_places, new_words = _known_rows(word_index, word_rows, words.hashes, used)
        grams, gram_offsets = gram_keys(words.letters, words.offsets, new_words)
        rows[new_places] = row_sums(gram_rows, rows_of(gram_index, grams), gram_offsets)
        rows[new_places, -1] = self._new_word_mass
        pairs = rows_of(pair_index, pair_keys(words.hashes, tokens, offsets))
        facts = self._facts.of(signatures)
        logits = row_sums(rows, places, offsets)
        scales = _normalise(logits, row_sums(pair_rows, pairs, offsets), fact_rows, facts, self._bias)
        return _Reading(logits, self, offsets, rows, places, pairs, facts, scales)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    scorer: Scorer
    offsets: Ints
    rows: Floats
    places: Ints
    pairs: Ints
    facts: Ints
    scales: Floats

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        _, _, pair_rows, fact_rows = self.scorer._rows
        scaled = weights * self.scales
        add_shares(self.rows, self.places, self.offsets, columns, scaled, evidence.tokens)
        add_shares(pair_rows, self.pairs, self.offsets, columns, scaled, evidence.pairs)
        self.scorer._facts.explain(self.facts, fact_rows, columns, weights, evidence)


@kernel
def _known_rows(index: Hashes, table: Floats, hashes: Hashes, used: Ints) -> tuple[Floats, Ints, Ints]:
    """The rows of the words in use, from row 1; then the places and the numbers of the words that have none yet."""
    found, count = np.zeros(len(used) + 1, np.uint64), 0
    new_places, new_words = np.empty(len(used), np.int32), np.empty(len(used), np.int32)
    for place, word in enumerate(used):
        found[place + 1] = row_of(index, hashes[word])
        new_places[count], new_words[count] = place + 1, word
        count += found[place + 1] == 0
    rows = np.empty((len(found), table.shape[1]), np.float32)
    for place in range(len(found)):
        for column in range(table.shape[1]):
            rows[place, column] = table[found[place], column]
    return rows, new_places[:count], new_words[:count]


@kernel
def row_sums(table: Floats, rows: Ints, offsets: Ints) -> Floats:
    """For each span of `rows`, the sum of those rows of the table."""
    sums = np.empty((len(offsets) - 1, table.shape[1]), np.float32)
    for span in range(len(sums)):
        for lane in range(0, table.shape[1], LANES):
            a = b = c = d = np.float32(0)
            for at in range(np.uint64(offsets[span]), np.uint64(offsets[span + 1])):
                row = np.uint64(rows[at])
                a, b = a + table[row, lane], b + table[row, lane + 1]
                c, d = c + table[row, lane + 2], d + table[row, lane + 3]
            sums[span, lane], sums[span, lane + 1], sums[span, lane + 2], sums[span, lane + 3] = a, b, c, d
    return sums


@kernel
def _normalise(logits: Floats, pair_sums: Floats, fact_rows: Floats, facts: Ints, bias: Floats) -> Floats:
    """Turn the words' sums into logits in place. Gives (comments, 1): what each comment's text was scaled by."""
    scales = np.empty((len(logits), 1), np.float32)
    for comment in range(len(logits)):
        scale = scales[comment, 0] = np.float32(1) / np.sqrt(logits[comment, -1] + np.float32(MIN_MASS))
        for column in range(len(bias)):
            logits[comment, column] = (logits[comment, column] + pair_sums[comment, column]) * scale + bias[column]
        for slot in range(facts.shape[1]):
            for column in range(len(bias)):
                logits[comment, column] += fact_rows[np.uint64(facts[comment, slot]), column]
    return scales


@kernel
def add_shares(table: Floats, rows: Ints, offsets: Ints, columns: Ints, weights: Floats, shares: Floats) -> None:
    """Add to each token's share the two weighted columns, its comment's, of its row."""
    for comment in range(len(columns)):
        first, second = np.uint64(columns[comment, 0]), np.uint64(columns[comment, 1])
        first_weight, second_weight = weights[comment, 0], weights[comment, 1]
        for token in range(np.uint64(offsets[comment]), np.uint64(offsets[comment + 1])):
            row = np.uint64(rows[token])
            shares[token] += first_weight * table[row, first] + second_weight * table[row, second]
