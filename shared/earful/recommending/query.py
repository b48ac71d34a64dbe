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
    """The case's heaviest distinct terms. The squares of `weights` add up to 1, as do those of `subject_weights`."""

    terms: Terms
    weights: Floats
    subject_weights: Floats
    follows: Bools  # (terms, terms) the second comes straight after the first in the case
    rows: Ints  # (terms,) in the glossary
    meanings: Vectors  # (2, dimensions) of the whole case, and of its subject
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
    terms, uses, in_subject = _distinct(sequence, case.subject_terms)
    rows, held = rows_of(glossary, terms), holding(frequencies, terms) > 0
    importance = importances(frequencies, glossary, terms, rows)
    emphasis = 1 + np.log(uses + SUBJECT_REPEATS * in_subject)
    # Of a very long case, keep first the terms that some article holds.
    kept = (-importance * emphasis * (1 + held)).argsort(kind="stable")[:MAX_TERMS]
    terms, rows, held, emphasis, importance = terms[kept], rows[kept], held[kept], emphasis[kept], importance[kept]
    weights, subject_weights = _unit(importance * emphasis), _unit(importance * in_subject[kept])

    meanings = np.empty((2, glossary.vectors.shape[1]), np.int8)
    pool(glossary.vectors, rows, weights, meanings, 0)
    pool(glossary.vectors, rows, subject_weights, meanings, 1)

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
        subject_weights,
        _follows(terms, sequence),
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


def _unit(weights: Floats) -> Floats:
    return np.asarray(weights / max(float(weights @ weights) ** 0.5, 1e-9), np.float32)


@kernel
def _distinct(sequence: Terms, subject_terms: int) -> tuple[Terms, Floats, Floats]:
    """Each term once, with its number of uses and whether the subject has it."""
    terms = np.unique(sequence)
    uses, in_subject = np.zeros(len(terms), np.float32), np.zeros(len(terms), np.float32)
    for at in range(len(sequence)):
        place = np.searchsorted(terms, sequence[at])
        uses[place] += 1
        if at < subject_terms:
            in_subject[place] = 1
    return terms, uses, in_subject


@kernel
def _follows(terms: Terms, sequence: Terms) -> Bools:
    slots, places = tabulated(terms)
    follows, before = np.zeros((len(terms), len(terms)), np.bool_), -1
    for term in sequence:
        place = places[slot_of(slots, term)] - 1
        if before >= 0 and place >= 0 and place != before:
            follows[before, place] = True
        before = place
    return follows
