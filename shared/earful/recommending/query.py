"""Forms a query from a case: its key terms and entities, its phrases, and words that mean the same."""

from typing import Final, NamedTuple

import numpy as np

from earful.arrays import Bools, Floats, Ints
from earful.compiled import kernel
from earful.recommending.cases import Case
from earful.recommending.glossary import Glossary, Vectors, pool, rows_of, slot_of, tabulated
from earful.recommending.knowledge import Frequencies, holding
from earful.recommending.terms import Terms

MAX_TERMS: Final = 128
SEARCHED_TERMS: Final = 24
SEARCHED_RELATIVES: Final = 8
HINT_BOOST: Final = 0.2
RELATIVE_BOOST: Final = 0.6
SUBJECT_REPEATS: Final = 1


class Query(NamedTuple):
    """The case's heaviest distinct terms. The squares of `weights` add up to 1, as do those of each sentence's."""

    terms: Terms
    weights: Floats
    sentence_weights: Floats  # (sentences, terms) the subject first
    follows: Bools  # (terms, terms) the second comes straight after the first in the case
    rows: Ints  # (terms,) in the glossary
    meanings: Vectors  # (1 + sentences, dimensions) of the whole case, then of each sentence
    # The terms and then their relatives: a hash table of them, and for each the term that it stands for and how well.
    slots: Terms
    places: Ints
    owners: Ints
    kinships: Floats
    searched: Terms
    boosts: Floats
    known: float  # the share of the squared weights whose terms some article holds


def query_of(case: Case, frequencies: Frequencies, glossary: Glossary) -> Query:
    sequence = case.terms.copy()
    for written, meant in case.corrections.items():
        if not holding(frequencies, np.array([written], np.uint32))[0]:
            sequence[sequence == written] = meant
    terms, uses, in_subject = _distinct(sequence, case.sentences)
    rows, held = rows_of(glossary, terms), holding(frequencies, terms) > 0
    importance = importances(frequencies, glossary, terms, rows)
    emphasis = 1 + np.log(uses + SUBJECT_REPEATS * in_subject)
    # Of a very long case, keep first the terms that some article holds.
    kept = (-importance * emphasis * (1 + held)).argsort(kind="stable")[:MAX_TERMS]
    terms, rows, held, emphasis, importance = terms[kept], rows[kept], held[kept], emphasis[kept], importance[kept]
    weights = importance * emphasis
    weights /= np.sqrt(weights @ weights)
    follows, sentence_weights, meanings = _arranged(
        terms, rows, weights, importance, sequence, case.sentences, glossary.vectors
    )

    relatives, kinships = glossary.relatives[rows].ravel(), glossary.kinships[rows].ravel()
    usable = holding(frequencies, relatives).nonzero()[0]
    owners = usable // max(glossary.relatives.shape[1], 1)
    order = (-kinships[usable] * weights[owners]).argsort(kind="stable")
    relatives, kinships, owners = relatives[usable[order]], kinships[usable[order]], owners[order]
    slots, places = tabulated(np.concatenate((terms, relatives)))

    # The search library multiplies each boost by its own measure of rarity.
    boosts = emphasis * np.sqrt(glossary.rarities[rows])
    key = held.nonzero()[0][:SEARCHED_TERMS]
    return Query(
        terms,
        weights,
        sentence_weights,
        follows,
        rows,
        meanings,
        slots,
        places,
        np.concatenate((np.arange(len(terms)), owners), dtype=np.int32),
        np.concatenate((np.ones(len(terms), np.float32), kinships)),
        np.concatenate((terms[key], relatives[:SEARCHED_RELATIVES], case.hints)),
        np.concatenate(
            (
                boosts[key],
                (RELATIVE_BOOST * kinships * boosts[owners])[:SEARCHED_RELATIVES],
                np.full(len(case.hints), HINT_BOOST, np.float32),
            )
        ),
        float(weights**2 @ held),
    )


@kernel
def importances(frequencies: Frequencies, glossary: Glossary, terms: Terms, rows: Ints) -> Floats:
    """Inverse document frequency, lowered for everyday words, which cases use far more than articles do."""
    slots, inverses, rarities = frequencies.slots, frequencies.inverses, glossary.rarities
    found = np.empty(len(terms), np.float32)
    for at in range(len(terms)):
        found[at] = inverses[slot_of(slots, terms[at])] * np.sqrt(rarities[rows[at]])
    return found


@kernel
def _distinct(sequence: Terms, sentences: Ints) -> tuple[Terms, Floats, Floats]:
    """Each term once, with its number of uses and whether the subject has it."""
    terms = np.unique(sequence)
    uses, in_subject = np.zeros(len(terms), np.float32), np.zeros(len(terms), np.float32)
    for at in range(len(sequence)):
        place = np.searchsorted(terms, sequence[at])
        uses[place] += 1
        if sentences[at] == 0:
            in_subject[place] = 1
    return terms, uses, in_subject


@kernel
def _arranged(
    terms: Terms, rows: Ints, weights: Floats, importance: Floats, sequence: Terms, sentences: Ints, vectors: Vectors
) -> tuple[Bools, Floats, Vectors]:
    """A query's `follows`, `sentence_weights` and `meanings`."""
    slots, places = tabulated(terms)
    follows, before = np.zeros((len(terms), len(terms)), np.bool_), -1
    each = np.zeros((sentences[-1] + 1, len(terms)), np.float32)
    for at in range(len(sequence)):
        place = places[slot_of(slots, sequence[at])] - 1
        if place >= 0:
            each[sentences[at], place] = importance[place]
            if before >= 0 and place != before:
                follows[before, place] = True
        before = place
    meanings = np.empty((1 + len(each), vectors.shape[1]), np.int8)
    pool(vectors, rows, weights, meanings, 0)
    for sentence in range(len(each)):
        its = each[sentence]
        its /= np.sqrt((its * its).sum()) + np.float32(1e-9)
        pool(vectors, rows, its, meanings, 1 + sentence)
    return follows, each, meanings
