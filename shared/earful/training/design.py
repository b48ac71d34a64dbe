"""The linear part's design matrix, and the folding of fitted weights into the tables that scoring reads."""

from typing import Any, Final

import numpy as np
from scipy import sparse

from earful.arrays import Floats, Hashes, Ints
from earful.models.facts import Facts
from earful.models.features import distinct_words, gram_keys, pair_keys
from earful.models.lanes import LANES
from earful.models.linear import KIND, MIN_MASS, MOST_STEPS
from earful.models.parts import Part
from earful.signatures.batch import Signatures
from earful.training.examples import Examples

# How loud each kind of feature is beside a word, which sets how hard the penalty presses on it.
GRAM_LOUDNESS: Final = 0.65
PAIR_LOUDNESS: Final = 0.75
FACT_LOUDNESS: Final = 0.2
IDF_POWER: Final = 0.75
MIN_COMMENTS: Final = 2
# Each of the three tables holds at most this many numbers, however large the corpus.
MAX_TABLE_NUMBERS: Final = 3_000_000
MAX_TABLE_ROWS: Final = 150_000
_SMALLEST_RANGE: Final = 1e-3


def incidence(columns: Ints, offsets: Ints, width: int) -> Any:
    """A sparse matrix that counts, for each span of `columns`, how often each occurs."""
    ones = np.ones(len(columns), np.float32)
    matrix = sparse.csr_array((ones, columns, offsets), shape=(len(offsets) - 1, width), copy=True)
    matrix.sum_duplicates()
    return matrix


def frequencies(matrix: Any) -> Ints:
    """How many rows have each column."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1]).astype(np.int32)


class Design:
    """`matrix` is (comments, features): words, character n-grams, word pairs, facts, and last a constant."""

    def __init__(self, examples: Examples) -> None:
        signatures = examples.signatures
        words, tokens, offsets = signatures.words, signatures.corrected, signatures.offsets
        self._comments = len(signatures)
        self._most_rows = min(MAX_TABLE_ROWS, MAX_TABLE_NUMBERS // len(examples.outputs))

        used, places = distinct_words(tokens, offsets, len(words))
        with_word = incidence(places, offsets, len(used) + 1)[:, 1:]
        word_counts = frequencies(with_word)
        self._kept_words = self._commonest(word_counts, 1)
        self._word_keys, self._word_idf = words.hashes[used[self._kept_words]], self._idf(word_counts[self._kept_words])
        self._new_word_mass = float(self._idf(np.zeros(1, np.int32))[0] ** 2)
        masses = np.full(len(used), self._new_word_mass, np.float32)
        masses[self._kept_words] = self._word_idf**2
        scales = 1 / np.sqrt(with_word @ masses + np.float32(MIN_MASS))

        self._gram_keys, grams_of_word = _keyed(*gram_keys(words.letters, words.offsets, used))
        with_gram = with_word @ grams_of_word
        gram_counts = frequencies(with_gram)
        kept = self._commonest(gram_counts, MIN_COMMENTS)
        self._gram_keys, self._gram_idf = self._gram_keys[kept], GRAM_LOUDNESS * self._idf(gram_counts[kept])
        self._grams_of_word, with_gram = grams_of_word[self._kept_words][:, kept], with_gram[:, kept]

        self._pair_keys, with_pair = _keyed(pair_keys(words.hashes, tokens, offsets), offsets)
        pair_counts = frequencies(with_pair)
        kept = self._commonest(pair_counts, MIN_COMMENTS)
        self._pair_keys, self._pair_idf = self._pair_keys[kept], PAIR_LOUDNESS * self._idf(pair_counts[kept])

        self._facts = Facts.met_in(signatures.comments, examples.organisation.learn_fields)
        text = sparse.hstack([with_word[:, self._kept_words], with_gram, with_pair[:, kept]], format="csr")
        text.data *= np.concatenate([self._word_idf, self._gram_idf, self._pair_idf])[text.indices]
        text.data *= np.repeat(scales, np.diff(text.indptr))
        constant = sparse.csr_array(np.ones((len(signatures), 1), np.float32))
        self.matrix = sparse.hstack([text, FACT_LOUDNESS * with_facts(self._facts, signatures), constant], format="csr")

    def part(self, weights: Floats) -> Part:
        """From (features, outputs) weights, a part whose logits are `matrix @ weights`."""
        ends = np.cumsum([len(self._word_keys), len(self._gram_keys), len(self._pair_keys), len(self._facts)])
        padded = np.pad(weights, ((0, 0), (0, LANES - weights.shape[1] % LANES)))
        words, grams, pairs, facts, bias = np.split(padded, ends)
        grams, pairs = grams * self._gram_idf[:, None], pairs * self._pair_idf[:, None]
        words = words * self._word_idf[:, None] + self._grams_of_word @ grams
        words[:, -1] = self._word_idf**2
        # Half of the range is left for new words, whose n-grams may add up to more than any known word's.
        steps = 2 * np.abs(np.vstack([words, grams, pairs])).max(axis=0, initial=_SMALLEST_RANGE) / MOST_STEPS
        steps[-1] = self._new_word_mass / MOST_STEPS
        arrays: dict[str, Any] = {"fact_rows": FACT_LOUDNESS * facts, "bias": bias[0], "steps": steps}
        tables = ("word", self._word_keys, words), ("gram", self._gram_keys, grams), ("pair", self._pair_keys, pairs)
        for kind, keys, rows in tables:
            counted = np.rint(rows / steps).astype(np.int16)
            kept = counted.any(axis=1)
            arrays |= {f"{kind}_keys": keys[kept], f"{kind}_rows": np.pad(counted[kept], ((1, 0), (0, 0)))}
        # A list, since JSON's keys are sorted when a part is stored and the fields' order numbers the facts.
        return Part(KIND, {"fields": list(self._facts.values.items())}, arrays)

    def _idf(self, counts: Ints) -> Floats:
        return np.asarray((1 + np.log((1 + self._comments) / (1 + counts))) ** IDF_POWER, np.float32)

    def _commonest(self, counts: Ints, least: int) -> Ints:
        kept = np.argsort(-counts, kind="stable")[: self._most_rows]
        return kept[counts[kept] >= least].astype(np.int32)


def with_facts(facts: Facts, signatures: Signatures) -> Any:
    """(comments, facts), sparse. A missing field says nothing."""
    numbers = facts.of(signatures)
    matrix = incidence(numbers.ravel(), np.arange(len(numbers) + 1, dtype=np.int32) * numbers.shape[1], len(facts))
    matrix.data[matrix.indices == facts.missing] = 0
    matrix.eliminate_zeros()
    return matrix


def _keyed(keys: Hashes, offsets: Ints) -> tuple[Hashes, Any]:
    distinct, columns = np.unique(keys, return_inverse=True)
    return distinct, incidence(columns.astype(np.int32), offsets, len(distinct))
