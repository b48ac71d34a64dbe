"""Makes the vocabulary part: the words that the training comments use."""

from typing import Final

import numpy as np

from earful.models.features import distinct_words
from earful.models.parts import Part
from earful.models.vocabulary import KIND
from earful.signatures.batch import UNKNOWN, Signatures

# A word that this many comments use is understood, even if no dictionary has it.
TRUSTED_COMMENTS: Final = 3
# One that this many use is the organisation's own, and no slip: it is read as written.
OWN_COMMENTS: Final = 5
# A comment is familiar if this share of its letters are in words that are understood.
FAMILIAR_SHARE: Final = 0.6
MAX_WORDS: Final = 200_000


def vocabulary_part(signatures: Signatures) -> Part:
    words, counts = signatures.words, np.zeros(len(signatures.words), np.int64)
    for tokens in signatures.written, signatures.corrected:
        used, places = distinct_words(tokens, signatures.offsets, len(words))
        counts[used] = np.maximum(counts[used], np.bincount(places, minlength=len(used) + 1)[1:])
    counts[words.kinds > UNKNOWN] = 0
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MAX_WORDS)]
    own, trusted = (int((counts[commonest] >= least).sum()) for least in (OWN_COMMENTS, TRUSTED_COMMENTS))
    return Part(
        KIND, {"repeated": own, "trusted": trusted, "familiar_share": FAMILIAR_SHARE}, {"keys": words.hashes[commonest]}
    )
