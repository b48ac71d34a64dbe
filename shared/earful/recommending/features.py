"""The one feature function: training, evaluation and serving all call `candidates_for`."""

from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Floats
from earful.recommending.cases import Case
from earful.recommending.glossary import Glossary
from earful.recommending.knowledge import Edition, Entry
from earful.recommending.matching import MATCHES, matches
from earful.recommending.precedents import LIKENESSES, Precedents
from earful.recommending.query import query_of

# Raise it whenever a term, a query or a feature changes its meaning: older rankers are then refused.
FEATURES_VERSION: Final = 1
FEATURES: Final = (*MATCHES, *LIKENESSES)
SEARCHED_CANDIDATES: Final = 30
PRECEDENT_CANDIDATES: Final = 8


class Candidates(NamedTuple):
    """The articles that may answer a case."""

    entries: list[Entry]
    features: Floats  # (entries, FEATURES)
    weight: float  # of the whole query, which is what an article that held every term would score for `coverage`
    articles: int  # in the knowledge base


def candidates_for(
    case: Case, edition: Edition, glossary: Glossary, precedents: Precedents, *, labelled: bool = False, least: int = 0
) -> Candidates:
    """A `labelled` case is kept from the precedents that have its very words, its own among them."""
    if not len(edition) or not len(case.terms):
        return Candidates([], np.empty((0, len(FEATURES)), np.float32), 0, len(edition))
    query = query_of(case, edition.frequencies, glossary)
    found = {entry.id: entry for entry in edition.search(query.searched, query.boosts, max(SEARCHED_CANDIDATES, least))}
    likenesses = precedents.likenesses(query, case.fingerprint if labelled else None)
    if precedents.articles:
        likeness = likenesses[:-1, :2].sum(axis=1)
        for number in np.argsort(-likeness, kind="stable")[:PRECEDENT_CANDIDATES].tolist():
            if likeness[number] > 0 and (entry := edition.get(precedents.articles[number])):
                found[entry.id] = entry
    # In the order of their ids, so that a tie falls the same way on every replica.
    entries = [found[name] for name in sorted(found)]
    rows = [precedents.numbers.get(entry.id, -1) for entry in entries]
    features = np.hstack((matches(query, entries, edition.frequencies, glossary), likenesses[rows]))
    return Candidates(entries, features, float(query.weights.sum()), len(edition))
