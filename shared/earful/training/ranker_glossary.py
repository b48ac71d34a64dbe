"""Makes the ranker's glossary from the spelling dictionary and the word vectors."""

from itertools import pairwise
from typing import Final

import numpy as np

from earful.arrays import Floats
from earful.models.parts import Part
from earful.models.vectors import Vectors, vectors_of
from earful.recommending.glossary import KIND, UNLISTED_ROWS, VECTOR_STEPS, Glossary, tabulated
from earful.recommending.terms import GAP, Terms, terms_of
from earful.signatures.lexicon import lexicon

DIMENSIONS: Final = 128
RELATIVES: Final = 8
# Words nearer than this are related, and those as near as SYNONYM_COSINE count as the same.
RELATIVE_COSINE: Final = 0.4
SYNONYM_COSINE: Final = 0.75
# Shares of running text. A word commoner than the first says next to nothing; one rarer than the second says most.
COMMON_SHARE: Final = 1e-2
RARE_SHARE: Final = 1e-6
# A random vector is this short, so that it adds little noise beside the vectors of words that are known.
UNKNOWN_LENGTH: Final = 0.4

_ROWS_AT_ONCE: Final = 1024


def glossary_part(vectors: Part | None) -> Part:
    dictionary = lexicon().dictionary
    letters = dictionary.letters.tobytes()
    words = [letters[start:end].decode() for start, end in pairwise(dictionary.offsets.tolist())]
    analysed = [(place, terms[0]) for place, word in enumerate(words) if len(terms := terms_of(word)) == 1]
    places, stems = (np.array(column) for column in zip(*analysed, strict=True))
    terms, rows = np.unique(stems, return_inverse=True)
    shares = np.exp(dictionary.commonness[places])
    rarities = np.log(np.bincount(rows, shares) / COMMON_SHARE) / np.log(RARE_SHARE / COMMON_SHARE)

    meanings = np.zeros((len(terms), DIMENSIONS), np.float32)
    relatives, kinships = np.zeros((len(terms), 0), np.uint32), np.zeros((len(terms), 0), np.float32)
    if vectors:
        each = _unit(_word_vectors([words[place] for place in places], vectors_of(vectors)))
        sums = np.zeros((len(terms), each.shape[1]), np.float32)
        np.add.at(sums, rows, each * np.sqrt(shares)[:, None])
        meanings = _narrowed(_unit(sums))
        relatives, kinships = _nearest(terms, meanings)
    above = ((UNLISTED_ROWS, 0), (0, 0))
    meanings = np.pad(meanings, above)
    unknown = ~meanings.any(axis=1)
    directions = _unit(np.random.default_rng(0).standard_normal((unknown.sum(), DIMENSIONS), np.float32))
    meanings[unknown] = UNKNOWN_LENGTH * directions
    glossary = Glossary(
        *tabulated(terms),
        np.r_[np.ones(UNLISTED_ROWS), np.clip(rarities, 0.1, 1)].astype(np.float32),
        np.clip(np.rint(meanings * VECTOR_STEPS), -127, 127).astype(np.int8),
        np.pad(relatives, above),
        np.pad(kinships, above),
    )
    return Part(KIND, {}, glossary._asdict(), shared=True)


def _word_vectors(words: list[str], vectors: Vectors) -> Floats:
    """A word with no row of its own gets zeros, since its pieces would mislead: "ref" lies beside "reflux"."""
    numbers = {piece: number for number, piece in enumerate(vectors.vocabulary())}
    rows = np.array([numbers.get(word, -1) for word in words])
    return np.asarray(vectors.rows[rows] * (rows >= 0)[:, None], np.float32)


def _narrowed(meanings: Floats) -> Floats:
    """Centred, on their DIMENSIONS principal axes."""
    has_one = meanings.any(axis=1, keepdims=True)
    centred = (meanings - meanings.mean(axis=0, where=has_one)) * has_one
    return _unit(centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :DIMENSIONS])


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))


def _nearest(terms: Terms, meanings: Floats) -> tuple[Terms, Floats]:
    relatives = np.full((len(terms), RELATIVES), GAP, np.uint32)
    kinships = np.zeros(relatives.shape, np.float32)
    for start in range(0, len(terms), _ROWS_AT_ONCE):
        for row, cosines in enumerate(meanings[start : start + _ROWS_AT_ONCE] @ meanings.T, start):
            cosines[row] = 0
            near = np.flatnonzero(cosines > RELATIVE_COSINE)
            near = near[np.argsort(-cosines[near], kind="stable")[:RELATIVES]]
            relatives[row, : len(near)] = terms[near]
            kinships[row, : len(near)] = (cosines[near] - RELATIVE_COSINE) / (SYNONYM_COSINE - RELATIVE_COSINE)
    return relatives, np.minimum(kinships, 1)
