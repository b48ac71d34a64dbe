"""Makes the ranker's glossary from the spelling dictionary and the word vectors."""

from itertools import pairwise
from typing import Final

import numpy as np

from earful.arrays import Floats
from earful.events import Comment
from earful.models.parts import Part
from earful.models.vectors import vectors_of
from earful.recommending.glossary import KIND, VECTOR_STEPS, Glossary, tabulated
from earful.recommending.terms import GAP, Terms, terms_of
from earful.signatures.featurizer import featurize
from earful.signatures.lexicon import lexicon

DIMENSIONS: Final = 128
RELATIVES: Final = 8
# Words nearer than this are related, and those as near as SYNONYM_COSINE count as the same.
RELATIVE_COSINE: Final = 0.4
SYNONYM_COSINE: Final = 0.9
# Shares of running text. A word commoner than the first says next to nothing; one rarer than the second says most.
COMMON_SHARE: Final = 1e-2
RARE_SHARE: Final = 1e-6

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

    meanings = np.zeros((len(terms), DIMENSIONS if vectors else 1), np.float32)
    relatives, kinships = np.zeros((len(terms), 0), np.uint32), np.zeros((len(terms), 0), np.float32)
    if vectors:
        each = vectors_of(vectors).pooled(featurize([Comment(words[place]) for place in places]))[:, :DIMENSIONS]
        np.add.at(meanings[:, : each.shape[1]], rows, each * np.sqrt(shares)[:, None])
        meanings = _unit(meanings)
        meanings = _unit(meanings - meanings.mean(axis=0))
        relatives, kinships = _nearest(terms, meanings)
    narrow = np.clip(np.rint(meanings * VECTOR_STEPS), -127, 127).astype(np.int8)
    rarities = np.r_[1, np.clip(rarities, 0.1, 1)].astype(np.float32)
    narrow, relatives, kinships = (np.pad(array, ((1, 0), (0, 0))) for array in (narrow, relatives, kinships))
    glossary = Glossary(*tabulated(terms), rarities, narrow, relatives, kinships)
    return Part(KIND, {}, glossary._asdict(), shared=vectors is None or vectors.shared)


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
