"""Makes the ranker's glossary from the spelling dictionary and the word vectors."""

import logging
from itertools import pairwise
from typing import Final

import numpy as np

from earful.arrays import Floats, Longs
from earful.events import Comment
from earful.models.parts import Part
from earful.models.vectors import Vectors, vectors_of
from earful.recommending.glossary import KIND, VECTOR_STEPS, Glossary, tabulated
from earful.recommending.terms import GAP, Terms, terms_of
from earful.settings import load
from earful.signatures.featurizer import featurize
from earful.signatures.lexicon import lexicon
from earful.training.pretrained import VectorSettings, read_encoder

log = logging.getLogger(__name__)

DIMENSIONS: Final = 128
RELATIVES: Final = 8
# Words nearer than this are related, and those as near as SYNONYM_COSINE count as the same.
RELATIVE_COSINE: Final = 0.4
SYNONYM_COSINE: Final = 0.75
# Shares of running text. A word commoner than the first says next to nothing; one rarer than the second says most.
COMMON_SHARE: Final = 1e-2
RARE_SHARE: Final = 1e-6
ANCHOR_WORDS: Final = 1500
ENCODED_WORDS: Final = 3500
ENCODED_PIECES: Final = 4
RIDGE: Final = 3.0

_ROWS_AT_ONCE: Final = 1024
_WORDS_AT_ONCE: Final = 128


def glossary_part(vectors: Part | None) -> Part:
    dictionary = lexicon().dictionary
    letters = dictionary.letters.tobytes()
    words = [letters[start:end].decode() for start, end in pairwise(dictionary.offsets.tolist())]
    analysed = [(place, terms[0]) for place, word in enumerate(words) if len(terms := terms_of(word)) == 1]
    places, stems = (np.array(column) for column in zip(*analysed, strict=True))
    terms, rows = np.unique(stems, return_inverse=True)
    shares = np.exp(dictionary.commonness[places])
    rarities = np.log(np.bincount(rows, shares) / COMMON_SHARE) / np.log(RARE_SHARE / COMMON_SHARE)

    meanings = np.zeros((len(terms), 1), np.float32)
    relatives, kinships = np.zeros((len(terms), 0), np.uint32), np.zeros((len(terms), 0), np.float32)
    if vectors:
        each = _unit(_word_vectors([words[place] for place in places], rows, vectors_of(vectors)))
        meanings = np.zeros((len(terms), each.shape[1]), np.float32)
        np.add.at(meanings, rows, each * np.sqrt(shares)[:, None])
        meanings = _narrowed(_unit(meanings))
        relatives, kinships = _nearest(terms, meanings)
    narrow = np.clip(np.rint(meanings * VECTOR_STEPS), -127, 127).astype(np.int8)
    rarities = np.r_[1, np.clip(rarities, 0.1, 1)].astype(np.float32)
    narrow, relatives, kinships = (np.pad(array, ((1, 0), (0, 0))) for array in (narrow, relatives, kinships))
    glossary = Glossary(*tabulated(terms), rarities, narrow, relatives, kinships)
    return Part(KIND, {}, glossary._asdict(), shared=True)


def _word_vectors(words: list[str], stems: Longs, vectors: Vectors) -> Floats:
    """`words` come commonest first. One that has no vector gets zeros.

    The vocabulary lacks such words as "refund" and "invoice", and their pieces mislead: "ref" lies beside "reflux". So
    the encoder reads them whole, and what it makes of them is mapped onto the vectors by way of words that have both.
    """
    pieces = vectors.cut(featurize([Comment(word) for word in words])).by_comment()
    whole = np.flatnonzero([len(its) == 1 for its in pieces])
    found = np.zeros((len(words), vectors.rows.shape[1]), np.float32)
    found[whole] = vectors.rows[[pieces[word][0] for word in whole]]
    lacking = np.setdiff1d(np.unique(stems, return_index=True)[1], np.flatnonzero(np.isin(stems, stems[whole])))
    lacking = lacking[:ENCODED_WORDS]
    anchors, vocabulary = whole[:: len(whole) // ANCHOR_WORDS + 1], vectors.vocabulary()
    try:
        read = _encoded([[vocabulary[piece] for piece in pieces[word]] for word in (*anchors, *lacking)])
    except Exception as error:  # The hub's client and its HTTP library share no class of error.
        log.warning("the ranker will know the meaning of fewer words (%s: %s)", type(error).__name__, error)
        return found
    known, unknown = np.split(read - read.mean(axis=0), [len(anchors)])
    mapping = np.linalg.solve(known.T @ known + RIDGE * np.eye(known.shape[1]), known.T @ found[anchors])
    found[lacking] = unknown @ mapping
    return found


def _encoded(words: list[list[str]]) -> Floats:
    from earful.training.encoder import encode

    encoder = read_encoder(load(VectorSettings).vectors)
    numbers = {piece: number for number, piece in enumerate(encoder.vocabulary)}
    texts = encoder.framed([np.array([numbers[piece] for piece in word]) for word in words], ENCODED_PIECES + 2)
    # Batches have one shape, since each shape is compiled.
    batches = np.resize(texts, (len(texts) // _WORDS_AT_ONCE + 1, _WORDS_AT_ONCE, texts.shape[1]))
    read = [encode(encoder.weights, batch, encoder.layers, encoder.heads) for batch in batches]
    return np.concatenate(read)[: len(words)]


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
