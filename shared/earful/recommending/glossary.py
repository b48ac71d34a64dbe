"""What is known about English terms before any article is read: how rare each is, and what it means."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earful.arrays import Floats, Ints
from earful.compiled import inline, kernel
from earful.models.parts import Part
from earful.recommending.terms import GAP, Terms

KIND: Final = "glossary"
# A vector of length 1 is stored as whole numbers this many times as large.
VECTOR_STEPS: Final = 256
UNLISTED_ROWS: Final = 8191

Vectors = NDArray[np.int8]


class Glossary(NamedTuple):
    """The first UNLISTED_ROWS are shared out among the terms that are not listed.

    A term of unknown meaning, such as a product's name or a foreign word, has a random vector: it is like itself alone.
    """

    slots: Terms  # a hash table of the terms
    places: Ints  # (slots,) among the listed terms, from 1
    rarities: Floats  # (rows,) near 0 for the commonest words of English, 1 for those not listed
    vectors: Vectors  # (rows, dimensions)
    relatives: Terms  # (rows, a few) the terms nearest in meaning, or GAP
    kinships: Floats  # (rows, a few) how near each is, up to 1

    @classmethod
    def of(cls, part: Part) -> "Glossary":
        return cls(**part.arrays)


@inline
def slot_of(slots: Terms, term: np.uint32) -> np.uint32:
    """Where a term is, or else the empty slot where it would be. The table's size is a power of two."""
    mask = np.uint32(len(slots) - 1)
    slot = np.uint32(term >> 1) & mask
    while slots[slot] != GAP and slots[slot] != term:
        slot = np.uint32(slot + 1) & mask
    return slot


@kernel
def tabulated(terms: Terms) -> tuple[Terms, Ints]:
    """A hash table of the terms, and for each slot its term's first place among them, counted from 1."""
    size = 2048
    while size < 2 * len(terms):
        size *= 2
    slots, places = np.zeros(size, np.uint32), np.zeros(size, np.int32)
    for place in range(len(terms) - 1, -1, -1):
        if terms[place] != GAP:
            slot = slot_of(slots, terms[place])
            slots[slot], places[slot] = terms[place], place + 1
    return slots, places


@inline
def cosine(one: Vectors, row: int, other: Vectors, other_row: int) -> float:
    total = np.int32(0)
    for dimension in range(one.shape[1]):
        total = np.int32(total + np.int32(one[row, dimension]) * np.int32(other[other_row, dimension]))
    return float(total / VECTOR_STEPS**2)


@kernel
def pool(vectors: Vectors, rows: Ints, weights: Floats, pooled: Vectors, into: int) -> None:
    """Write the direction of the rows' weighted sum."""
    total = np.zeros(vectors.shape[1], np.float32)
    for at in range(len(rows)):
        vector, weight = vectors[rows[at]], weights[at]
        for dimension in range(len(total) if weight else 0):
            total[dimension] += weight * np.float32(vector[dimension])
    squares = np.float32(1e-9)
    for dimension in range(len(total)):
        squares += total[dimension] * total[dimension]
    scale, direction = np.float32(VECTOR_STEPS / np.sqrt(squares)), pooled[into]
    for dimension in range(len(total)):
        direction[dimension] = np.int8(min(max(total[dimension] * scale, np.float32(-127)), np.float32(127)))


@kernel
def looked_up(slots: Terms, values: Ints, terms: Terms) -> Ints:
    found = np.empty(len(terms), np.int32)
    for at in range(len(terms)):
        found[at] = values[slot_of(slots, terms[at])]
    return found


@kernel
def rows_of(glossary: Glossary, terms: Terms) -> Ints:
    rows = looked_up(glossary.slots, glossary.places, terms)
    for at in range(len(terms)):
        rows[at] = UNLISTED_ROWS - 1 + rows[at] if rows[at] else terms[at] % UNLISTED_ROWS
    return rows
