"""Cuts long comments into passages, so that a complaint is not drowned by the courtesies around it."""

from typing import Final

import numpy as np

from earful.arrays import Bytes, Ints, Longs
from earful.compiled import kernel
from earful.signatures.batch import BREAK, STOP, Signatures

LONG_TOKENS: Final = 60
# A passage ends at the first paragraph break, sentence end or word that finds it this long.
PARAGRAPH_TOKENS: Final = 8
SENTENCES_TOKENS: Final = 24
MOST_TOKENS: Final = 64


def passages(signatures: Signatures, rows: Longs) -> tuple[Signatures, Ints]:
    """The passages of these comments, as if each were a comment with the same record; and the row of each."""
    whole = signatures.take(rows)
    offsets, owners = _cut(whole.corrected, whole.offsets, whole.words.kinds)
    lengths = np.diff(offsets)
    shares = lengths / np.diff(whole.offsets)[owners]
    sizes = (whole.sizes[owners] * shares).astype(np.int32)
    distinct = np.minimum(whole.distinct[owners], lengths * 3 // 4)
    comments = [whole.comments[owner] for owner in owners.tolist()]
    cut = Signatures(comments, whole.words, whole.written, whole.corrected, offsets, sizes, distinct)
    return cut, rows[owners].astype(np.int32)


@kernel
def _cut(tokens: Ints, bounds: Ints, kinds: Bytes) -> tuple[Ints, Ints]:
    most = len(tokens) // PARAGRAPH_TOKENS + len(bounds)
    offsets, owners, count = np.zeros(most + 1, np.int32), np.empty(most, np.int32), 0
    for comment in range(len(bounds) - 1):
        end = bounds[comment + 1]
        for token in range(bounds[comment], end):
            kind, length = kinds[tokens[token]], token + 1 - offsets[count]
            enough = PARAGRAPH_TOKENS if kind == BREAK else SENTENCES_TOKENS if kind == STOP else MOST_TOKENS
            if token + 1 == end or (length >= enough and end - token > PARAGRAPH_TOKENS):
                offsets[count + 1], owners[count] = token + 1, comment
                count += 1
    return offsets[: count + 1], owners[:count]
