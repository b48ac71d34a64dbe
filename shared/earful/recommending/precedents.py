"""Earlier cases, and the articles that did or did not help with them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Bools, Floats, Ints
from earful.compiled import kernel
from earful.recommending.glossary import Vectors, cosine
from earful.recommending.query import Query
from earful.recommending.terms import Terms

LIKENESSES: Final = ("solved_words", "solved_meaning", "solved_terms", "not_dismissed")
MAX_PRECEDENTS: Final = 5000
MAX_PRECEDENTS_AN_ARTICLE: Final = 100
PRECEDENT_TERMS: Final = 32
# So many dismissals for this very case, with no thanks, take `not_dismissed` half of the way to -1.
HALF_DISMISSED: Final = 0.5

_COLUMNS: Final = len(LIKENESSES)


class Precedent(NamedTuple):
    query: Query
    fingerprint: int
    article: str
    helped: bool


class _Arrays(NamedTuple):
    articles: Ints  # (precedents,)
    helped: Bools
    fingerprints: Terms
    meanings: Vectors
    terms: Terms  # (postings,) sorted
    holders: Ints  # (postings,) the precedent that has the term
    weights: Floats  # (postings,)


class Precedents:
    """It holds hashes of terms and no text."""

    def __init__(self, articles: Sequence[str], arrays: Mapping[str, NDArray[Any]]) -> None:
        self.articles = list(articles)
        self.numbers = {article: number for number, article in enumerate(articles)}
        self.arrays = _Arrays(**arrays)

    @classmethod
    def of(cls, oldest_first: Sequence[Precedent]) -> "Precedents":
        """Past the limits, every article keeps its latest cases before any keeps its earlier ones."""
        seen: Counter[tuple[str, bool]] = Counter()
        aged = []
        for precedent in reversed({one[1:]: one for one in oldest_first}.values()):
            seen[precedent.article, precedent.helped] += 1
            if (age := seen[precedent.article, precedent.helped]) <= MAX_PRECEDENTS_AN_ARTICLE:
                aged.append((age, precedent))
        kept = [precedent for _, precedent in sorted(aged, key=lambda pair: pair[0])[:MAX_PRECEDENTS]]
        articles = {article: number for number, article in enumerate(sorted({one.article for one in kept}))}
        each = [one.query.terms[:PRECEDENT_TERMS] for one in kept]
        terms = np.concatenate([np.empty(0, np.uint32), *each])
        weights = np.concatenate([np.empty(0, np.float32), *(one.query.weights[:PRECEDENT_TERMS] for one in kept)])
        order = np.argsort(terms, kind="stable")
        arrays = _Arrays(
            np.array([articles[one.article] for one in kept], np.int32),
            np.array([one.helped for one in kept], np.bool_),
            np.array([one.fingerprint for one in kept], np.uint32),
            np.array([one.query.meanings[0] for one in kept] or np.empty((0, 0)), np.int8),
            terms[order],
            np.repeat(np.arange(len(kept), dtype=np.int32), list(map(len, each)))[order],
            weights[order],
        )
        return cls(list(articles), arrays._asdict())

    def likenesses(self, query: Query, without: int | None) -> Floats:
        """Shape (articles + 1, LIKENESSES); the last row is for any other article.

        Cases with the fingerprint `without` are left out, so that a labelled case does not meet its own label.
        """
        return _likenesses(self.arrays, len(self.articles), query, -1 if without is None else without)


@kernel
def _likenesses(earlier: _Arrays, articles: int, query: Query, without: int) -> Floats:
    found, thanks = np.zeros((articles + 1, _COLUMNS), np.float32), np.zeros(articles + 1, np.float32)
    shared, solved = np.zeros(len(earlier.articles), np.float32), earlier.helped & (earlier.fingerprints != without)
    for term in range(len(query.terms)):
        first = np.searchsorted(earlier.terms, query.terms[term])
        postings = range(first, np.searchsorted(earlier.terms, query.terms[term], "right"))
        voters = 1
        for posting in postings:
            shared[earlier.holders[posting]] += earlier.weights[posting] * query.weights[term]
            voters += solved[earlier.holders[posting]]
        # The term's weight is shared out among the articles that solved the cases which had it.
        for posting in postings:
            holder = earlier.holders[posting]
            found[earlier.articles[holder], 2] += solved[holder] * query.weights[term] / voters
    for precedent in range(len(shared)):
        if earlier.fingerprints[precedent] != without:
            article, words = earlier.articles[precedent], shared[precedent]
            meaning = max(cosine(earlier.meanings, precedent, query.meanings, 0), 0.0)
            # Powers, so that a faint likeness gives an article with a history no head start on a new one.
            if earlier.helped[precedent]:
                found[article, 0] = max(found[article, 0], words**2)
                found[article, 1] = max(found[article, 1], meaning**3)
                thanks[article] += words**3
            else:
                found[article, 3] += words**3
    for article in range(articles):
        found[article, 3] /= -(HALF_DISMISSED + found[article, 3] + thanks[article])
    return found
