"""The one feature function: training, evaluation and serving all call `candidates_for`."""

import math
from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Floats
from earful.recommending.cases import Case
from earful.recommending.glossary import Glossary
from earful.recommending.knowledge import Edition, Entry
from earful.recommending.matching import MATCHES, SUMS, matches
from earful.recommending.precedents import LIKENESSES, Precedents
from earful.recommending.query import query_of

# Raise it whenever a term, a query or a feature changes its meaning: older rankers are then refused.
FEATURES_VERSION: Final = 4

# A short article is about what its title and opening say. In a long page the answer may be any one sentence, so as a
# knowledge base's articles grow from SHORT_TERMS to LONG_TERMS the first group fades and the second counts again.
SUMMARIES: Final = ("near_title", "title_covered", "title_near", "subject_meaning", "opening_meaning")
DETAILS: Final = ("sentence", "passage", "phrases", "quotation", "proximity")
SHORT_TERMS: Final = 100
LONG_TERMS: Final = 600
SUMMARY_FADE: Final = 0.8
FEATURES: Final = (*MATCHES, *(f"long_page_{name}" for name in DETAILS), *LIKENESSES)
SEARCHED_CANDIDATES: Final = 24
PRECEDENT_CANDIDATES: Final = 8
# Sums are measured against the best candidate's, so that long and short cases share weights. These are added to the
# best first, so that a faint match stays faint.
FAINT_COVERAGE: Final = 0.5
FAINT_FOLDER: Final = 0.1

_WORDS, _COVERAGE, _FOLDER = map(FEATURES.index, ("words_or_relatives", "coverage", "folder"))
_SUMMARIES, _DETAILS = (np.array(list(map(FEATURES.index, names))) for names in (SUMMARIES, DETAILS))


class Candidates(NamedTuple):
    """The articles that may answer a case."""

    entries: list[Entry]
    features: Floats  # (entries, FEATURES)
    covered: Floats  # (entries,) the share of the query that each matches
    known: float  # the share of the query that any article of the knowledge base holds


def candidates_for(
    case: Case, edition: Edition, glossary: Glossary, precedents: Precedents, *, labelled: bool = False, least: int = 0
) -> Candidates:
    """A `labelled` case is kept from the precedents that have its very words, its own among them."""
    if not len(edition) or not len(case.terms):
        return Candidates([], np.empty((0, len(FEATURES)), np.float32), np.empty(0, np.float32), 0)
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
    features = matches(query, entries, edition.frequencies, glossary)
    covered = features[:, _WORDS] / query.weights.sum()
    features[:, : len(SUMS)] *= (1 + FAINT_COVERAGE) / (features[:, _COVERAGE].max(initial=0) + FAINT_COVERAGE)
    features[:, _FOLDER] /= features[:, _FOLDER].max(initial=0) + FAINT_FOLDER
    mean_terms = max(edition.frequencies.total_terms / len(edition), SHORT_TERMS)
    depth = min(math.log(mean_terms / SHORT_TERMS, LONG_TERMS / SHORT_TERMS), 1)
    features[:, _SUMMARIES] *= 1 - SUMMARY_FADE * depth
    features = np.concatenate((features, features[:, _DETAILS] * depth, likenesses[rows]), axis=1)
    return Candidates(entries, features, covered, query.known)
