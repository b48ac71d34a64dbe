"""An evolved complaint model: one weight for each variable that a comment has, and a bias."""

from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import numpy as np

from earful.arrays import Floats, Hashes, Ints
from earful.compiled import kernel
from earful.errors import Unusable
from earful.models.facts import Facts
from earful.models.features import distinct_words
from earful.models.index import index_of, rows_of
from earful.models.parts import Evidence, Part
from earful.signatures.batch import Signatures

KIND: Final = "genome"


class Present(NamedTuple):
    """The variables that a batch has."""

    words: Ints  # (tokens,) from 1; 0 for a word that is no variable, or that its comment used before
    interactions: Ints  # comment `c` has `interactions[offsets[c]:offsets[c + 1]]`
    offsets: Ints
    facts: Ints  # (comments, facts of each)


class Variables:
    """Indicators of words, of `interactions` (two words, anywhere in one comment) and of facts, in that order."""

    def __init__(self, word_keys: Hashes, interactions: Ints, names: list[str], facts: Facts) -> None:
        """`interactions` is (interactions, 2) of places in `word_keys`, and `names` has one for each."""
        self.word_keys, self.interactions, self.names, self.facts = word_keys, interactions, names, facts
        self._index = index_of(word_keys)
        # The few words that interact are numbered again, from 1, for a small square table of their interactions.
        words, places = np.unique(interactions, return_inverse=True)
        self._partners = np.zeros(len(word_keys) + 1, np.int32)
        self._partners[words + 1] = np.arange(1, len(words) + 1)
        self._table = np.full((len(words) + 1, len(words) + 1), -1, np.int16)
        first, second = places.reshape(-1, 2).T + 1
        self._table[first, second] = self._table[second, first] = np.arange(len(interactions))
        self.nbytes = self._index.nbytes + self._partners.nbytes + self._table.nbytes

    def __len__(self) -> int:
        return len(self.word_keys) + len(self.interactions) + len(self.facts)

    def present(self, signatures: Signatures) -> Present:
        used, places = distinct_words(signatures.corrected, signatures.offsets, len(signatures.words))
        words = np.append(np.int32(0), rows_of(self._index, signatures.words.hashes[used]))[places]
        interactions, offsets = _interactions(words, signatures.offsets, self._partners, self._table)
        return Present(words, interactions, offsets, self.facts.of(signatures))

    def part(self, genome: Floats) -> Part:
        arrays: dict[str, Any] = {"word_keys": self.word_keys, "interactions": self.interactions, "genome": genome}
        return Part(KIND, {"fields": list(self.facts.values.items()), "interactions": self.names}, arrays)


class Scorer:
    def __init__(self, part: Part) -> None:
        keys, interactions, genome = (part.arrays[name] for name in ("word_keys", "interactions", "genome"))
        self.variables = Variables(keys, interactions, part.meta["interactions"], Facts(dict(part.meta["fields"])))
        if len(genome) != len(self.variables) + 1:
            raise Unusable("the bundle is corrupt: its genome does not match its variables")
        words, self.interactions, facts, self.bias = np.split(
            genome, np.cumsum([len(keys), len(interactions), len(self.variables.facts)])
        )
        self.words, self.facts = np.append(np.float32(0), words), facts.copy()
        self.facts[self.variables.facts.missing] = 0

    @property
    def nbytes(self) -> int:
        return self.variables.nbytes + self.words.nbytes + self.facts.nbytes

    def read(self, signatures: Signatures) -> "_Reading":
        present = self.variables.present(signatures)
        sums = _totals(self.words, present.words, signatures.offsets) + self.bias
        sums += _totals(self.interactions, present.interactions, present.offsets) + self.facts[present.facts].sum(
            axis=1
        )
        return _Reading(sums[:, None], self, present, signatures.offsets)


@dataclass(slots=True)
class _Reading:
    logits: Floats
    scorer: Scorer
    present: Present
    offsets: Ints

    def explain(self, columns: Ints, weights: Floats, evidence: Evidence) -> None:
        scorer, present, towards = self.scorer, self.present, weights[:, 0]
        evidence.tokens += scorer.words[present.words] * np.repeat(towards, np.diff(self.offsets))
        comments = np.repeat(np.arange(len(towards), dtype=np.int32), np.diff(present.offsets))
        amounts = scorer.interactions[present.interactions] * towards[comments]
        evidence.named.append((comments, present.interactions, amounts, scorer.variables.names))
        scorer.variables.facts.explain(present.facts, scorer.facts[:, None], columns[:, :1], weights[:, :1], evidence)


@kernel
def _totals(weights: Floats, numbers: Ints, offsets: Ints) -> Floats:
    totals = np.zeros(len(offsets) - 1, np.float32)
    for comment in range(len(totals)):
        for at in range(offsets[comment], offsets[comment + 1]):
            totals[comment] += weights[np.uint64(numbers[at])]
    return totals


@kernel
def _interactions(words: Ints, bounds: Ints, partners: Ints, table: Any) -> tuple[Ints, Ints]:
    found, offsets, count = np.empty(len(bounds), np.int32), np.zeros(len(bounds), np.int32), 0
    met = np.empty(len(table) + 1, np.int32)
    for comment in range(len(bounds) - 1):
        meetings = 0
        for token in range(bounds[comment], bounds[comment + 1]):
            met[meetings] = partners[np.uint64(words[token])]
            meetings += met[meetings] > 0
        while len(found) <= count + meetings * meetings // 2:
            found = np.concatenate((found, found))
        for later in range(meetings):
            for earlier in range(later):
                found[count] = table[np.uint64(met[later]), np.uint64(met[earlier])]
                count += found[count] >= 0
        offsets[comment + 1] = count
    return found[:count], offsets
